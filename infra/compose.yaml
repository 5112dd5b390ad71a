# Ray, S3 and MLflow on one machine. docs/operations.md says how to start and use it.
name: tcam

x-storage: &storage
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose a name for the S3 user}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose a secret for the S3 user}
  AWS_DEFAULT_REGION: us-east-1
  AWS_ENDPOINT_URL: http://s3:8333

x-tcam: &tcam
  build: {context: .., dockerfile: infra/Dockerfile, target: cpu}

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    # Only S3 asks for credentials, so the other services stay on the container's own loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment: *storage
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]
    restart: unless-stopped

  buckets:
    <<: *tcam
    command:
      - python
      - -c
      - |
        from tcam.io.storage import exists, locate
        for name in ("archive", "index", "runs"):
            if not exists(f"s3://{name}"):
                locate("s3://")[0].mkdir(name)
    environment: *storage
    depends_on: [s3]

  mlflow:
    <<: *tcam
    command:
      - mlflow
      - server
      - --app-name=basic-auth
      - --host=0.0.0.0
      - --port=5000
      - --allowed-hosts=mlflow:5000,localhost:5000,127.0.0.1:5000
      - --workers=1
    working_dir: /data
    environment:
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_TRACKING_PASSWORD:?choose a password of 12 characters or more}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_FLASK_SERVER_SECRET_KEY:?choose a long random key}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["mlflow:/data"]
    restart: unless-stopped

  ray:
    <<: *tcam
    command:
      - ray
      - start
      - --head
      - --block
      - --disable-usage-stats
      - --dashboard-host=0.0.0.0
      - --dashboard-port=8265
      - --object-store-memory=3500000000  # within shm_size. Ray's default grows with the host, and would go to disk
    environment:
      <<: *storage
      RAY_AUTH_MODE: token
      RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?choose a long random token}
      MLFLOW_TRACKING_URI: http://mlflow:5000
      MLFLOW_TRACKING_USERNAME: admin
      MLFLOW_TRACKING_PASSWORD: ${MLFLOW_TRACKING_PASSWORD:?choose a password of 12 characters or more}
    shm_size: 4gb
    init: true
    ports: ["127.0.0.1:8265:8265"]
    volumes: ["models:/home/ray/.cache", "runs:/home/ray/tcam"]
    depends_on:
      buckets: {condition: service_completed_successfully}
      mlflow: {condition: service_started}
    restart: unless-stopped

volumes:
  s3:
  mlflow:
  models:
  runs:
