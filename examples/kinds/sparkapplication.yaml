apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: sparkapplication
  labels:
    kueue.x-k8s.io/queue-name: gpu-queue
spec:
  type: Scala
  mode: cluster
  image: spark:4.0.0
  sparkVersion: 4.0.0
  mainClass: org.apache.spark.examples.SparkPi
  mainApplicationFile: local:///opt/spark/examples/jars/spark-examples.jar
  driver:
    coreRequest: "1"
    memory: 512m
  executor:
    instances: 2
    coreRequest: "1"
    memory: 2g
    gpu: {name: nvidia.com/gpu, quantity: 1}
