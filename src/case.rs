//! A request together with all that was worked out about it before anyone judges it.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::config::Profile;
use crate::place::Place;
use crate::{Language, Redactor, Request};

pub(crate) struct Case {
    pub request: Request,
    pub place: Place,
    pub redactor: Redactor,
    pub language: Language,
    pub received: Timestamp,
}

impl Case {
    /// `own` are Assent's folders, and `keys` the provider keys that it holds.
    pub fn new(request: Request, profile: &Profile, own: &[PathBuf], keys: Vec<String>) -> Self {
        let place = Place::of(&request, own);
        Self {
            redactor: Redactor::new(keys, place.workspace.as_deref()),
            language: profile.language_for(&request),
            received: Timestamp::now(),
            place,
            request,
        }
    }
}
