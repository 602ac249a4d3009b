# The first three treat series as the default rules of prometheus-adapter's chart do.
rules:
- seriesQuery: '{__name__=~"^container_.*",container!="POD",namespace!="",pod!=""}'
  seriesFilters:
  - isNot: ^container_.*_total$
  resources: &pods
    overrides:
      namespace: {resource: namespace}
      pod: {resource: pod}
  name: {matches: ^container_(.*)$, as: ""}
  metricsQuery: sum(<<.Series>>{<<.LabelMatchers>>,container!="POD"}) by (<<.GroupBy>>)
- seriesQuery: '{namespace!="",__name__!~"^container_.*"}'
  seriesFilters:
  - isNot: .*_total$
  resources: {template: <<.Resource>>}
  name: {matches: "", as: ""}
  metricsQuery: sum(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)
- seriesQuery: '{namespace!="",__name__!~"^container_.*"}'
  seriesFilters: []
  resources: {template: <<.Resource>>}
  name: {matches: ^(.*)_total$, as: ""}
  metricsQuery: sum(rate(<<.Series>>{<<.LabelMatchers>>}[5m])) by (<<.GroupBy>>)
externalRules:
- seriesQuery: Backlog
  resources: {template: <<.Resource>>}
  metricsQuery: <<.Series>>{<<.LabelMatchers>>}
- seriesQuery: broker_lag
  resources: {namespaced: false}
  metricsQuery: scalar(sum(<<.Series>>{<<.LabelMatchers>>}))
resourceRules:
  window: 3m
  cpu:
    containerQuery: sum by (<<.GroupBy>>) (cpu_cores{<<.LabelMatchers>>})
    nodeQuery: sum by (<<.GroupBy>>) (cpu_cores{<<.LabelMatchers>>})
    resources: {template: <<.Resource>>}
    containerLabel: container
  memory:
    containerQuery: sum by (<<.GroupBy>>) (memory_bytes{<<.LabelMatchers>>})
    nodeQuery: sum by (<<.GroupBy>>) (memory_bytes{<<.LabelMatchers>>})
    resources: *pods
    containerLabel: container
