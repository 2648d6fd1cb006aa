# A Grafana dashboard for every join, so one copy a cluster is enough.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

configMapGenerator:
  - name: jetjoin-dashboard
    files: [jetjoin.json]
    options:
      # Grafana's sidecar loads the ConfigMaps with this label.
      labels: {grafana_dashboard: "1"}
      # With a hash, each edit would leave the old dashboard behind.
      disableNameSuffixHash: true
