//! A local CloudWatch Logs: `moto_server` on loopback.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::programs::{self, Running};

pub const REGION: &str = "us-east-1";

/// The environment for a shipper under test, so that it looks for no real credentials.
pub const DUMMY_CREDENTIALS: [(&str, &str); 5] = [
    ("AWS_ACCESS_KEY_ID", "testing"),
    ("AWS_SECRET_ACCESS_KEY", "testing"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("AWS_CONFIG_FILE", "/dev/null"),
    ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
];

pub struct CloudWatch {
    pub port: u16,
    /// Stopping and continuing this process makes a destination that hangs and keeps its data.
    pub server: Running,
    tls: bool,
}

impl CloudWatch {
    /// Over plain HTTP.
    pub fn start() -> Self {
        Self::start_on(programs::free_port(), false)
    }

    /// With a self-signed certificate. Reading it back needs `curl`.
    pub fn start_with_tls() -> Self {
        Self::start_on(programs::free_port(), true)
    }

    /// On a port that a shipper already knows, to end an outage.
    pub fn start_on(port: u16, tls: bool) -> Self {
        let mut command = Command::new(programs::find("MOTO_SERVER", "moto_server"));
        command.args(["--host", "127.0.0.1", "--port", &port.to_string()]).args(tls.then_some("--ssl"));
        let mut server = Running::start(command.envs(DUMMY_CREDENTIALS));
        server.wait_until_listening(port);
        let cloudwatch = Self { port, server, tls };
        // The first request loads the service, which can take longer than a shipper waits.
        cloudwatch.call("DescribeLogGroups", &json!({}));
        cloudwatch
    }

    pub fn endpoint(&self) -> String {
        format!("{}://127.0.0.1:{}", if self.tls { "https" } else { "http" }, self.port)
    }

    /// The names of a group's streams; none before the group exists.
    pub fn streams(&self, group: &str) -> Vec<String> {
        let answer = self.call("DescribeLogStreams", &json!({"logGroupName": group}));
        let streams = answer["logStreams"].as_array().into_iter().flatten();
        streams.map(|stream| stream["logStreamName"].as_str().unwrap().to_owned()).collect()
    }

    /// Every message of a group, one to a line, stream by stream.
    pub fn read(&self, group: &str) -> Vec<u8> {
        let mut log = Vec::new();
        for stream in self.streams(group) {
            let mut request = json!({"logGroupName": group, "logStreamName": stream, "startFromHead": true});
            loop {
                let mut page = self.call("GetLogEvents", &request);
                let events = page["events"].as_array().unwrap();
                if events.is_empty() {
                    break;
                }
                for event in events {
                    writeln!(log, "{}", event["message"].as_str().unwrap()).unwrap();
                }
                request["nextToken"] = page["nextForwardToken"].take();
            }
        }
        log
    }

    /// The answer to one action of the CloudWatch Logs API, be it an error.
    pub fn call(&self, action: &str, request: &Value) -> Value {
        let headers = [
            format!("X-Amz-Target: Logs_20140328.{action}"),
            "Content-Type: application/x-amz-json-1.1".to_owned(),
            // moto takes the service and the region from here, and checks no signature.
            format!("Authorization: AWS4-HMAC-SHA256 Credential=testing/20250101/{REGION}/logs/aws4_request"),
        ];
        let body = request.to_string();
        let answer = if self.tls { self.post_with_tls(&headers, &body) } else { self.post(&headers, &body) };
        if answer.is_empty() {
            return Value::Null;
        }
        serde_json::from_str(&answer).unwrap_or_else(|error| panic!("{action}: {error}: {answer:.500}"))
    }

    fn post(&self, headers: &[String], body: &str) -> String {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        let (headers, length) = (headers.join("\r\n"), body.len());
        let head = format!("POST / HTTP/1.0\r\nHost: 127.0.0.1\r\n{headers}\r\nContent-Length: {length}");
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response.split_once("\r\n\r\n").unwrap().1.to_owned()
    }

    fn post_with_tls(&self, headers: &[String], body: &str) -> String {
        let mut curl = Command::new(programs::find("CURL", "curl"));
        curl.args(["--silent", "--show-error", "--insecure", "--noproxy", "127.0.0.1", "--data-raw", body]);
        curl.args(headers.iter().flat_map(|header| ["--header", header])).arg(self.endpoint());
        String::from_utf8(curl.stderr(Stdio::inherit()).output().unwrap().stdout).unwrap()
    }
}
