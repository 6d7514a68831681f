apiVersion: 1
providers:
  - name: streamgeo
    type: file
    options:
      path: /etc/grafana/dashboards
