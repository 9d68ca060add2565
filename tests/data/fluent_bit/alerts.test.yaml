# For `promtool test rules`.
rule_files:
  - ../../../configs/monitoring/alerts.yaml

tests:
  - name: a caller that triples and a new large one are floods, a steady or a small one is not
    interval: 1m
    input_series:
      - {series: auditfold_bytes_in_total, values: 0+9000000x400}
      - {series: 'auditfold_caller_bytes_total{user="crossplane"}', values: 0+600000x180 228000000+120000000x220}
      - {series: 'auditfold_caller_bytes_total{user="new"}', values: _x180 0+1200000x220}
      - {series: 'auditfold_caller_bytes_total{user="steady"}', values: 0+6000000x400}
      - {series: 'auditfold_caller_bytes_total{user="small"}', values: 0+600x180 168000+60000x220}
    alert_rule_test:
      - {eval_time: 30m, alertname: AuditfoldFloodBegan, exp_alerts: []}
      - {eval_time: 175m, alertname: AuditfoldFloodBegan, exp_alerts: []}
      - eval_time: 200m
        alertname: AuditfoldFloodBegan
        exp_alerts:
          - exp_labels: {severity: warning, user: crossplane}
            exp_annotations: {summary: crossplane floods the audit log with 2MB a second}
          - exp_labels: {severity: warning, user: new}
            exp_annotations: {summary: new floods the audit log with 20kB a second}
      - {eval_time: 390m, alertname: AuditfoldFloodBegan, exp_alerts: []}

  - name: a restart is no flood
    interval: 1m
    input_series:
      - {series: auditfold_bytes_in_total, values: 0+6000000x150 0+6000000x150}
      - {series: 'auditfold_caller_bytes_total{user="steady"}', values: 0+6000000x150 0+6000000x150}
    alert_rule_test:
      - {eval_time: 165m, alertname: AuditfoldFloodBegan, exp_alerts: []}
      - {eval_time: 250m, alertname: AuditfoldFloodBegan, exp_alerts: []}

  - name: a filter that stops folding for long is reported, a short stall is not
    interval: 1m
    input_series:
      - {series: 'auditfold_folding{instance="stalled"}', values: 1x10 0x20}
      - {series: 'auditfold_folding{instance="recovered"}', values: 1x16 0x2 1x20}
    alert_rule_test:
      - eval_time: 19m
        alertname: AuditfoldStoppedFolding
        exp_alerts:
          - exp_labels: {severity: warning, instance: stalled}
            exp_annotations:
              summary: Every event passes, because the policy is invalid or counts cannot be stored or sent

  - name: a state folder that keeps failing is reported, one failure is not
    interval: 1m
    input_series:
      - {series: 'auditfold_errors_total{instance="full",kind="state-write"}', values: 0+30x30}
      - {series: 'auditfold_errors_total{instance="once",kind="state-write"}', values: 0x16 1x14}
    alert_rule_test:
      - eval_time: 19m
        alertname: AuditfoldStateUnwritable
        exp_alerts:
          - exp_labels: {severity: warning, instance: full, kind: state-write}
            exp_annotations:
              summary: The state folder cannot be written, so less is folded

  - name: counters that stand still are reported
    interval: 1m
    input_series:
      - {series: 'auditfold_events_in_total{instance="frozen"}', values: 0+600x10 6000x30}
      - {series: 'auditfold_events_in_total{instance="well"}', values: 0+600x40}
    alert_rule_test:
      - eval_time: 25m
        alertname: AuditfoldSeesNoEvents
        exp_alerts:
          - exp_labels: {severity: critical, instance: frozen}
            exp_annotations:
              summary: The counters stand still, because the log is not being read or the disk is full
      - {eval_time: 25m, alertname: AuditfoldMetricsMissing, exp_alerts: []}
      - eval_time: 60m
        alertname: AuditfoldMetricsMissing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No filter reports metrics}

  - name: a filter that passes everything is reported, unless it is a dry run
    interval: 1m
    input_series:
      - {series: 'auditfold_events_in_total{instance="passing"}', values: 0+600x40}
      - {series: 'auditfold_records_out_total{instance="passing"}', values: 0+600x40}
      - {series: 'auditfold_folding{instance="passing"}', values: 1x40}
      - {series: 'auditfold_dry_run{instance="passing"}', values: 0x40}
      - {series: 'auditfold_events_in_total{instance="dry"}', values: 0+600x40}
      - {series: 'auditfold_records_out_total{instance="dry"}', values: 0+600x40}
      - {series: 'auditfold_folding{instance="dry"}', values: 1x40}
      - {series: 'auditfold_dry_run{instance="dry"}', values: 1x40}
      - {series: 'auditfold_events_in_total{instance="well"}', values: 0+600x40}
      - {series: 'auditfold_records_out_total{instance="well"}', values: 0+100x40}
      - {series: 'auditfold_folding{instance="well"}', values: 1x40}
      - {series: 'auditfold_dry_run{instance="well"}', values: 0x40}
    alert_rule_test:
      - eval_time: 35m
        alertname: AuditfoldFoldsNothing
        exp_alerts:
          - exp_labels: {severity: warning, instance: passing}
            exp_annotations: {summary: Nearly every event passes; auditfold_passed_events_total says why}

  - name: losses are reported
    interval: 1m
    input_series:
      - {series: 'auditfold_errors_total{kind="state-corrupt",instance="a"}', values: 1x10}
      - {series: 'auditfold_errors_total{kind="state-corrupt",instance="b"}', values: 0x10}
      - {series: 'fluentbit_output_dropped_records_total{job="auditfold",name="cloudwatch_logs.0"}', values: 0x5 40x5}
      - {series: 'fluentbit_output_dropped_records_total{job="other",name="es.0"}', values: 0x5 40x5}
    alert_rule_test:
      - eval_time: 8m
        alertname: AuditfoldStateDamaged
        exp_alerts:
          - exp_labels: {severity: warning, kind: state-corrupt, instance: a}
            exp_annotations:
              summary: The journal was damaged, and counts may be short; a restart clears this alert
      - eval_time: 8m
        alertname: AuditfoldShipperLostRecords
        exp_alerts:
          - exp_labels: {severity: critical, job: auditfold, name: cloudwatch_logs.0}
            exp_annotations: {summary: Fluent Bit threw records away in cloudwatch_logs.0}

  - name: a trouble that lasts is reported, and one of a moment is not
    interval: 1m
    input_series:
      - series: 'auditfold_trouble{kind="no-ticks"}'
        values: 1 0 0 0
      - series: 'auditfold_trouble{kind="state-shared"}'
        values: 0 1 1 1
    alert_rule_test:
      - {eval_time: 1m, alertname: AuditfoldModuleInTrouble}
      - eval_time: 2m
        alertname: AuditfoldModuleInTrouble
        exp_alerts:
          - exp_labels: {severity: critical, kind: state-shared}
            exp_annotations:
              summary: The module reports state-shared; auditfold doctor says how to mend it
