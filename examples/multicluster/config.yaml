# The default time-out is 15m, which suits a real cluster better.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
multiKueue:
  workerLostTimeout: 10s
  dispatcherName: kueue.x-k8s.io/multikueue-dispatcher-all-at-once
