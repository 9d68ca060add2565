//! The limits on bodies, connections and slow clients.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::thread;

use super::rig::events::{gzip, read_of, reads, with_note};
use super::rig::http::{self, GZIP, JSON, TEXT};
use super::rig::sidecar::Sidecar;
use crate::support::programs::wait_until;
use crate::support::weight;

const MIB: usize = 1 << 20;

fn line(length: usize) -> Vec<u8> {
    [vec![b'x'; length - 1], vec![b'\n']].concat()
}

#[test]
fn a_body_is_taken_up_to_the_limit_as_sent_and_once_decompressed() {
    let (sidecar, receiver) = Sidecar::with_receiver_and("", &["--max-body-mib", "1"]);
    for (length, status) in [(MIB, 200), (MIB + 1, 413), (20 * MIB, 413)] {
        assert_eq!(sidecar.post(&line(length)), status);
        assert_eq!(sidecar.request("POST /", &[GZIP], &gzip(&line(length))).0, status);
    }
    assert_eq!(receiver.accepted().len(), 2 * MIB);
    assert_eq!(sidecar.process.said().matches("raise --max-body-mib").count(), 1);
}

#[test]
fn a_line_that_never_ends_is_refused_while_it_is_still_being_sent() {
    let (sidecar, receiver) = Sidecar::with_receiver_and("", &["--max-body-mib", "1"]);
    let connection = http::begin(sidecar.port, "POST /", &["Transfer-Encoding: chunked"]).unwrap();
    let mut sender = connection.try_clone().unwrap();
    let chunk = format!("1000\r\n{}\r\n", "x".repeat(0x1000));
    let sending = thread::spawn(move || while sender.write_all(chunk.as_bytes()).is_ok() {});
    assert_eq!(http::answer(connection.try_clone().unwrap()).unwrap().0, 413);
    let _ = connection.shutdown(std::net::Shutdown::Both);
    sending.join().unwrap();

    sidecar.accepts(&reads(0..10));
    assert_eq!(receiver.accepted(), reads(0..1));
}

#[test]
fn slow_clients_are_cut_off_and_hold_up_no_batch_for_good() {
    let (sidecar, receiver) = Sidecar::with_receiver();
    let declared = format!("Content-Length: {}", 32 * MIB);
    let mut stalled = http::begin(sidecar.port, "POST /", &[&declared]).unwrap();
    stalled.write_all(&reads(100..110)).unwrap();
    sidecar.accepts(&reads(0..10));

    // More than it serves at once.
    let connect = |_| TcpStream::connect((Ipv4Addr::LOCALHOST, sidecar.port)).unwrap();
    let mut silent: Vec<TcpStream> = (0..270).map(connect).collect();
    sidecar.accepts(&reads(10..20));
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0);
    assert_eq!(http::answer(stalled).unwrap().0, 408);
    sidecar.flush();
    assert_eq!(weight(&receiver.accepted()), 20);
}

#[test]
#[ignore = "needs time"]
fn the_largest_bodies_from_many_clients_all_arrive_within_256_mb() {
    const CLIENTS: u32 = 12;
    const EVENTS: u32 = 330;
    let (sidecar, receiver) = Sidecar::with_receiver();
    let send_until_accepted = |client: u32| {
        // Every client has keys of its own, and one of them has no repeats at all.
        let key = |number| format!("worker-{client}-{}", if client == 0 { number } else { number % 10 });
        let events: String =
            (0..EVENTS).map(|number| with_note(&read_of(&key(number), number), 100_000)).collect();
        assert!((31 * MIB..32 * MIB).contains(&events.len()));
        let array = || format!("[{}]", events.trim_end().replace('\n', ",")).into_bytes();
        let (headers, body): (&[&str], _) = match client % 3 {
            0 => (&[TEXT], events.into_bytes()),
            1 => (&[JSON], array()),
            _ => (&[JSON, GZIP], gzip(&array())),
        };
        wait_until("the batch is accepted", || {
            let answer = http::send(sidecar.port, "POST /", headers, &body).and_then(http::answer);
            assert!(matches!(answer, Ok((200 | 408 | 503, _)) | Err(_)), "{answer:?}");
            matches!(answer, Ok((200, _)))
        });
    };
    thread::scope(|scope| {
        (0..CLIENTS).for_each(|client| drop(scope.spawn(move || send_until_accepted(client))))
    });
    sidecar.flush();
    assert_eq!(weight(&receiver.accepted()), u64::from(CLIENTS * EVENTS));
    if let Some(peak) = sidecar.process.peak_memory() {
        println!("peak memory: {} MB", peak / 1_000_000);
        assert!(peak <= 256_000_000);
    }
}
