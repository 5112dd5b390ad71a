#!/bin/sh
# Prints the variables for the Secret `tcam-credentials`. Others, such as AWS_PROFILE and HF_HOME, point to files on
# this machine, and would fail in a pod.
env | grep -E \
    -e '^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|REGION|DEFAULT_REGION|ENDPOINT_URL|ENDPOINT_URL_S3)=' \
    -e '^HF_(TOKEN|ENDPOINT)=' \
    -e '^MLFLOW_TRACKING_(URI|USERNAME|PASSWORD|TOKEN)='
