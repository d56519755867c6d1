global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The dashboard and the alerts take one job to be the replicas of one `name`.
  - job_name: shop
    dns_sd_configs:
      - names: [worker] # compose gives every replica's address under the service's name
        type: A
        port: 9108
        refresh_interval: 10s
