# Seconds in place of minutes, so that the demo need not wait.
apiVersion: muster.dev/v1alpha1
kind: Settings
audit:
  grace: 5s
  idleWindow: 8s
