apiVersion: v1
kind: ConfigMap
metadata:
  name: stretto
data:
  STRETTO_SKILLS: skills.py
  STRETTO_LOG_FORMAT: json
  # Keep each worker's terminationGracePeriodSeconds 20 s above it.
  STRETTO_SHUTDOWN_GRACE: 25s
