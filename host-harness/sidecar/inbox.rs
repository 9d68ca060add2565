//! Reads request bodies, within one budget of memory for all connections.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::refusal::Refusal;

/// Further clients wait in the kernel's queue.
pub const MAX_CONNECTIONS: usize = 256;

/// The most time for a request's head, and for a pause within its body.
pub const MAX_SILENCE: Duration = Duration::from_secs(10);

/// Bodies are held in blocks of one size, so that the allocator can reuse every one that is freed.
const BLOCK: usize = 32 << 10;

const MAX_TIME_FOR_A_BODY: Duration = Duration::from_secs(60);

pub struct Inbox {
    free_blocks: Arc<Semaphore>,
    max_body: usize,
}

impl Inbox {
    /// With room for the largest body even while every other connection holds a block.
    pub fn new(max_body: usize) -> Self {
        Self { free_blocks: Arc::new(Semaphore::new(max_body.div_ceil(BLOCK) + MAX_CONNECTIONS)), max_body }
    }

    /// Takes room as bytes arrive, so that a client cannot reserve what it never sends.
    pub async fn receive(&self, mut incoming: Incoming) -> Result<Body, Refusal> {
        if incoming.size_hint().lower() > self.max_body as u64 {
            return Err(Refusal::TooLarge(self.max_body));
        }
        let deadline = Instant::now() + MAX_TIME_FOR_A_BODY;
        let mut body = Body::default();
        loop {
            let next = timeout_at(deadline.min(Instant::now() + MAX_SILENCE), incoming.frame()).await;
            let Some(frame) = next.map_err(|_| Refusal::Unfinished)? else { return Ok(body) };
            let Ok(bytes) = frame.map_err(|_| Refusal::Unfinished)?.into_data() else { continue };
            if body.length + bytes.len() > self.max_body {
                return Err(Refusal::TooLarge(self.max_body));
            }
            body.push(&bytes, &self.free_blocks)?;
        }
    }
}

/// A request's bytes as they were sent. Reading them gives their room back.
#[derive(Default)]
pub struct Body {
    blocks: VecDeque<(Cursor<Vec<u8>>, OwnedSemaphorePermit)>,
    length: usize,
}

impl Body {
    pub fn length(&self) -> usize {
        self.length
    }

    fn push(&mut self, mut bytes: &[u8], free_blocks: &Arc<Semaphore>) -> Result<(), Refusal> {
        while !bytes.is_empty() {
            let room = BLOCK - self.length % BLOCK;
            if room == BLOCK {
                // Never waits: bodies that each hold a part and wait for more would block one another.
                let permit = free_blocks.clone().try_acquire_owned().map_err(|_| Refusal::Busy)?;
                self.blocks.push_back((Cursor::new(Vec::with_capacity(BLOCK)), permit));
            }
            let (fitting, rest) = bytes.split_at(room.min(bytes.len()));
            self.blocks.back_mut().expect("a block has room").0.get_mut().extend_from_slice(fitting);
            self.length += fitting.len();
            bytes = rest;
        }
        Ok(())
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some((block, _)) = self.blocks.front_mut() else { return Ok(0) };
        let read = block.read(buffer)?;
        if block.position() == block.get_ref().len() as u64 {
            self.blocks.pop_front();
        }
        Ok(read)
    }
}
