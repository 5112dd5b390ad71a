apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: tcam
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token}  # KubeRay draws the token, and keeps it in the Secret `tcam`
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams: {num-cpus: "0"}  # the head runs the jobs' drivers, and no work
    template:
      spec:
        automountServiceAccountToken: false
        securityContext: {runAsNonRoot: true, fsGroup: 1000}
        volumes: [{name: home, persistentVolumeClaim: {claimName: tcam-home}}]
        initContainers:
          # fsGroup often skips a ReadWriteMany volume, whose folders then belong to root. Workers wait for the head,
          # so this serves them too. Storage that chooses the owner itself refuses, and the pod starts all the same.
          - name: own-home
            image: tcam
            command: [sh, -c, 'chown 1000:1000 "$@" || echo "The volume keeps its own owner."', --]
            args: [/mnt/cache, /mnt/tcam]
            securityContext:
              runAsUser: 0
              runAsNonRoot: false
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL], add: [CHOWN]}
            volumeMounts:
              - {name: home, mountPath: /mnt/cache, subPath: cache}
              - {name: home, mountPath: /mnt/tcam, subPath: tcam}
            resources:
              requests: {cpu: 100m, memory: 64Mi}
              limits: {cpu: 100m, memory: 64Mi}
        containers:
          - name: ray
            image: tcam
            envFrom: [{secretRef: {name: tcam-credentials}}]
            volumeMounts:
              - {name: home, mountPath: /home/ray/.cache, subPath: cache}
              - {name: home, mountPath: /home/ray/tcam, subPath: tcam}
            resources:
              requests: {cpu: 2, memory: 8Gi}
              limits: {cpu: 2, memory: 8Gi}
  workerGroupSpecs:
    - groupName: cpu  # decodes and assembles
      replicas: 1
      minReplicas: 0
      maxReplicas: 100
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, fsGroup: 1000}
          volumes: [{name: home, persistentVolumeClaim: {claimName: tcam-home}}]
          containers:
            - name: ray
              image: tcam
              envFrom: [{secretRef: {name: tcam-credentials}}]
              volumeMounts:
                - {name: home, mountPath: /home/ray/.cache, subPath: cache}
                - {name: home, mountPath: /home/ray/tcam, subPath: tcam}
              resources:
                requests: {cpu: 8, memory: 24Gi}
                limits: {cpu: 8, memory: 24Gi}
    - groupName: gpu  # runs CoTracker3, CLIP, SAM 2 and training
      replicas: 1
      minReplicas: 1
      maxReplicas: 100
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, fsGroup: 1000}
          volumes: [{name: home, persistentVolumeClaim: {claimName: tcam-home}}]
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: ray
              image: tcam
              envFrom: [{secretRef: {name: tcam-credentials}}]
              volumeMounts:
                - {name: home, mountPath: /home/ray/.cache, subPath: cache}
                - {name: home, mountPath: /home/ray/tcam, subPath: tcam}
              resources:
                requests: {cpu: 6, memory: 32Gi, nvidia.com/gpu: 1}
                limits: {cpu: 6, memory: 32Gi, nvidia.com/gpu: 1}
