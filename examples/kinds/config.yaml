# For `muster install --config` and `muster sandbox up --config`: queue every kind.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations:
  frameworks:
  - batch/job
  - jobset.x-k8s.io/jobset
  - kubeflow.org/pytorchjob
  - kubeflow.org/tfjob
  - kubeflow.org/xgboostjob
  - kubeflow.org/paddlejob
  - kubeflow.org/jaxjob
  - kubeflow.org/mpijob
  - trainer.kubeflow.org/trainjob
  - ray.io/raycluster
  - ray.io/rayjob
  - ray.io/rayservice
  - workload.codeflare.dev/appwrapper
  - sparkoperator.k8s.io/sparkapplication
  - pod
  - deployment
  - statefulset
  - leaderworkerset.x-k8s.io/leaderworkerset
  externalFrameworks:
  - Pipeline.v1.example.com
resources:
  deviceClassMappings:
  - name: nvidia.com/gpu
    deviceClassNames: [gpu.nvidia.com]
  - name: gpu.memory
    deviceClassNames: [mig.nvidia.com]
    sources:
    - counter: {name: memory, driver: gpu.nvidia.com}
---
apiVersion: muster.dev/v1alpha1
kind: Settings
jobKinds:
- group: example.com
  version: v1
  kind: Render
  suspend: spec.paused
  podSets:
  - {name: workers, template: spec.template, count: spec.workers}
  succeededConditions: [Done]
  failedConditions: [Broken]
  readyCondition: Ready
