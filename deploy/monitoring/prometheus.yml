# Scrapes one Heddle cluster. docs/guides/monitoring.md says how to add it to a server of your own.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: heddle-manager
    static_configs:
      # Each manager's web address, standbys too.
      - targets: ["127.0.0.1:8088"]
    relabel_configs:
      # The alerts and the dashboard tell clusters apart by this label.
      - &cluster
        target_label: cluster
        replacement: heddle

  - job_name: heddle-agent
    http_sd_configs:
      # One for each manager. An agent that several of them list is scraped once.
      - url: http://127.0.0.1:8088/api/v1/discovery
        refresh_interval: 30s
    relabel_configs:
      - *cluster
      # As the manager's own series name it.
      - source_labels: [__meta_heddle_node]
        target_label: node
