//! `auditfold init`: writes a ready folder for a log shipper.
//!
//! Each configuration is a file in `templates/`, which a struct fills in.

use std::process::ExitCode;

use anyhow::Result;

mod aws;
mod beside_sidecar;
mod firehose;
mod fluent_bit;
mod folder;
mod otel;
mod paths;
mod template;
mod vector;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    shipper: Shipper,
}

#[derive(clap::Subcommand)]
enum Shipper {
    /// A Fluent Bit configuration with the module, a policy and a state folder
    FluentBit(fluent_bit::Args),
    /// A Vector configuration that sends the log through `auditfold serve`, and a policy
    Vector(vector::Args),
    /// An OpenTelemetry Collector configuration that sends the log through `auditfold serve`, and a policy
    Otel(otel::Args),
    /// A CloudFormation stack that folds an EKS log group on its way to S3 or Splunk, with the function's zip
    Firehose(firehose::Args),
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.shipper {
        Shipper::FluentBit(args) => fluent_bit::run(args),
        Shipper::Vector(args) => vector::run(args),
        Shipper::Otel(args) => otel::run(args),
        Shipper::Firehose(args) => firehose::run(args),
    }
}
