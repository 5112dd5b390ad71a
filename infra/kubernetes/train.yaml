# Never on a schedule. Start it with: kubectl create job tcam-train-1 --from=cronjob/tcam-train
apiVersion: batch/v1
kind: CronJob
metadata:
  name: tcam-train
spec:
  suspend: true
  schedule: "@yearly"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0  # a run folder takes one job at a time. Started again, the job goes on from its checkpoint
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true}
          containers:
            - name: submit
              image: tcam
              command: [/opt/tcam/jobs/submit.py, --]
              args: [/opt/tcam/jobs/train.py, $(DATASET), $(RUN), --preset=full]
              envFrom: [{configMapRef: {name: tcam-jobs}}]
              env: [{name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: tcam, key: auth_token}}}]
              resources:
                requests: {cpu: 100m, memory: 512Mi}
