# Name your image and your buckets here. docs/operations.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [volume.yaml, cluster.yaml, nightly.yaml, train.yaml]

images:
  - {name: tcam, newName: tcam, newTag: cuda}

configMapGenerator:
  - name: tcam-jobs
    literals:
      - ARCHIVE=s3://archive
      - INDEX=s3://index
      - DATASET=mevis:s3://data/mevis
      - RUN=s3://runs/full
      - RAY_ADDRESS=http://tcam-head-svc:8265
      - RAY_AUTH_MODE=token
