apiVersion: 1
providers:
  - name: panemine
    type: file
    options:
      path: /etc/grafana/dashboards
