apiVersion: batch/v1
kind: CronJob
metadata:
  name: tcam-nightly
spec:
  schedule: "0 1 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid  # should this pod die while its Ray job lives on, the index's lock refuses the next
  startingDeadlineSeconds: 7200
  jobTemplate:
    spec:
      backoffLimit: 0  # the next night carries on from what is staged
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true}
          containers:
            - name: submit
              image: tcam
              command: [/opt/tcam/jobs/submit.py, --]
              args: [/opt/tcam/jobs/index.py, $(ARCHIVE), $(INDEX), --preset=full, --prune, --max-hours=20]
              envFrom: [{configMapRef: {name: tcam-jobs}}]
              env: [{name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: tcam, key: auth_token}}}]
              resources:
                requests: {cpu: 100m, memory: 512Mi}
