# From the top of a clone:
#     docker build --file infra/Dockerfile --target cpu --tag tcam:cpu .
# Keep the images private: decord's FFmpeg may not be redistributed, and CoTracker3 is for non-commercial use only.
FROM python:3.11-slim AS base

# pip needs git for CoTracker3, and KubeRay's probes need wget.
RUN apt-get update && apt-get install --yes --no-install-recommends git wget && rm -rf /var/lib/apt/lists/*
# Without the last file, Ray asks cloud metadata addresses where it is running. Volumes take their folders' owner.
RUN useradd --create-home --uid 1000 ray \
    && install --directory --owner ray /data /home/ray/.cache /home/ray/tcam \
    && echo '{}' > /home/ray/ray_bootstrap_config.yaml
ENV PIP_NO_CACHE_DIR=1 \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    RAY_idle_worker_killing_time_threshold_ms=120000 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    HF_HUB_DISABLE_TELEMETRY=1 \
    TORCH_DISABLE_NATIVE_JIT=1

# A job starts in this folder, so `jobs/submit.py -- jobs/train.py` finds its file.
WORKDIR /opt/tcam
COPY pyproject.toml README.md LICENSE ./
COPY tcam tcam
COPY pipelines pipelines
COPY jobs jobs

FROM base AS cuda
# PyTorch's wheels bring CUDA along. The default ones have CUDA 13, which needs driver 580 and a T4 or later.
# For a V100 or an older driver: --build-arg TORCH_INDEX=https://download.pytorch.org/whl/cu126
ARG TORCH_INDEX=https://pypi.org/simple
# GKE mounts the driver in /usr/local/nvidia, and leaves it to the image to look there.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=$PATH:/usr/local/nvidia/bin
RUN pip install --index-url "$TORCH_INDEX" 'torch<2.15' torchvision
RUN pip install '.[cotracker,server]'
USER 1000

FROM base AS cpu
RUN pip install --index-url https://download.pytorch.org/whl/cpu 'torch<2.15' torchvision
RUN pip install '.[server]'
USER 1000
