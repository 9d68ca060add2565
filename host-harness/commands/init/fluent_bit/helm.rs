//! Values for Fluent Bit's own Helm chart: a DaemonSet on the nodes that run an API server.

use askama::Template;

use super::distribution::Distribution;
use crate::commands::init::template::yaml;

/// Where the chart's probes and its ServiceMonitor reach Fluent Bit.
pub const CHART_PORT: u16 = 2020;
pub const METRICS_PORT: u16 = 2021;
pub const LOG_MOUNT: &str = "/audit";

/// Applied on the server's side, because a client-side apply copies the module into an annotation, where
/// only 256 KiB fit.
pub const INSTALL: &str = r"kubectl -n kube-system create configmap auditfold-module --from-file=auditfold.wasm \
  --dry-run=client -o yaml | kubectl apply --server-side -f -
helm -n kube-system upgrade --install auditfold oci://ghcr.io/fluent/helm-charts/fluent-bit -f values.yaml \
  --set-file 'config.extraFiles.auditfold\.toml=auditfold.toml' \
  --set-file 'config.extraFiles.fit-cloudwatch\.lua=fit-cloudwatch.lua'";

#[derive(Template)]
#[template(path = "fluent-bit-values.yaml", escape = "none")]
pub struct Values {
    pub distribution: Distribution,
    pub log_folder: String,
    pub metrics_port: u16,
    /// The pipeline, as the chart takes it.
    pub config: String,
}
