//! Lets a client's keys go on when its credential is replaced.

use super::keys::Slot;
use super::{Folding, Input};
use crate::reading::Foldable;
use crate::timestamp::Micros;

impl Folding {
    /// For an event that has no key: gives it the one that it had under the credential before, if that has fallen
    /// silent. The count so far comes out, so that no count mixes two credentials.
    #[inline(never)]
    pub(super) fn take_over_key(
        &mut self,
        input: &Input,
        event: &Foldable,
        time: Option<Micros>,
    ) -> Option<Slot> {
        let evidence = Some(&event.evidence).filter(|evidence| evidence.credential != 0)?;
        let began = self.times.read(evidence.received.of(input.text))?;
        let client = self.clients.get(evidence.client, self.now_ms)?;
        let former = client.replaced_credential(evidence.credential, began, time?)?;
        let slot = self.keys.find(event.digest_under(former))?;
        if let Some(key) = self.keys.get_mut(slot).filter(|key| key.count.is_some()) {
            key.window.start_again(time?);
        }
        self.release(slot);
        self.keys.rename(slot, event.digest);
        Some(slot)
    }
}
