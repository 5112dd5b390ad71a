# The downloaded weights, and the runs of a training job that names no folder. All pods share it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tcam-home
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}
