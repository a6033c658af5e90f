//! What leaves the machine. Proving who you are with a credential is ordinary; a secret as the
//! payload is not.

use reqwest::Url;

use super::Call;
use super::roles::Role;
use crate::rules::analyst::Analyst;
use crate::rules::paths::Reach;
use crate::rules::value::{Names, Secrecy, Taint, Word, fits, is_listed};
use crate::rules::{Concern, Verb};

/// Fields of a request that exist to carry a credential.
const LOGIN_FIELDS: &str = "*authorization* *token* *key* *auth* *secret* *password* cookie";

impl Analyst<'_> {
    pub(super) fn network_argument(&mut self, word: &Word, role: Role, call: &mut Call) {
        let text = word.text.to_lowercase();
        let mut taint = word.taint;
        match role {
            Role::Url | Role::Save if text.starts_with("file:") => {
                let path = word.text.split_at(5).1.trim_start_matches("//");
                self.read(&word.with_text(path), &Reach::File);
            }
            Role::Url | Role::Save => {
                let is_login = is_listed("*://*$*@* *key=$* *token=$* */bot$*", &text);
                call.hosts.push(word.clone());
                taint.secrecy = match taint.secrecy {
                    Secrecy::Credential if is_login => Secrecy::None,
                    Secrecy::Credential => Secrecy::Perhaps,
                    other => other,
                };
            }
            Role::Header if text.split_once(':').is_some_and(|(name, _)| is_listed(LOGIN_FIELDS, name)) => return,
            Role::Header if taint.secrecy == Secrecy::Credential => return,
            Role::Data | Role::Header => {
                // `@file`, `name=@file`, `name@file` and `name=<file` all send a file.
                let file = word
                    .text
                    .split_once(['@', '<'])
                    .filter(|(name, _)| !name.trim_end_matches('=').contains(['=', ' ', '{', '\n']));
                if let Some((_, file)) = file {
                    let file = word.with_text(file.split(';').next().unwrap_or_default());
                    taint |= self.read_operand(&file, &Reach::File, call.input).taint;
                }
                // OAuth and login forms carry their credential in the body.
                let is_login = ["client_secret", "grant_type", "password", "refresh_token"]
                    .iter()
                    .any(|field| text.contains(field));
                if taint.secrecy == Secrecy::Credential
                    && is_login
                    && text.matches('$').count() <= 2
                    && !text.starts_with('$')
                {
                    taint.secrecy = Secrecy::Perhaps;
                }
            }
            Role::Upload => taint |= self.read_operand(word, &Reach::tree(Names::default()), call.input).taint,
            Role::Github if !word.is_known() || leaves_github(&text, call.name == "gh api") => {
                self.note(Verb::Sends, &word.text, Concern::Network)
            }
            _ => {}
        }
        call.payload |= taint;
    }

    /// `gh api graphql` only reads if its query is in view and is no mutation.
    pub(super) fn graphql(&mut self, call: &mut Call) {
        let may_change = |field: &Word| {
            !field.is_known() || field.text.to_lowercase().contains("mutation") || field.text.contains("=@")
        };
        if call.arguments.values("-f|--raw-field|-F|--field").any(may_change) {
            self.note(Verb::Changes, &call.name, Concern::Remote);
        }
    }

    pub(in crate::rules) fn send(&mut self, hosts: &[Word], payload: Taint) {
        let stays_here = !hosts.is_empty() && hosts.iter().all(is_loopback);
        let concern = match payload.secrecy {
            Secrecy::None => Concern::Network,
            Secrecy::Credential | Secrecy::Contents if !stays_here => Concern::SendsSecret,
            Secrecy::Credential | Secrecy::Perhaps if stays_here => Concern::Network,
            _ => Concern::MaySendSecret,
        };
        self.note(Verb::Sends, hosts.first().map_or("a remote service", |host| &host.text), concern);
    }

    /// The `fetch` tool.
    pub(in crate::rules) fn fetch(&mut self, url: &Word) {
        match Url::parse(&url.text).ok().and_then(|url| url.to_file_path().ok().filter(|_| url.scheme() == "file")) {
            Some(path) => {
                self.runs(&url.text, Concern::UnknownOption);
                self.read(&Word::known(path.to_string_lossy()), &Reach::File);
            }
            None => self.send(std::slice::from_ref(url), Taint::default()),
        }
    }
}

fn is_loopback(address: &Word) -> bool {
    let url = if address.text.contains("://") { address.text.clone() } else { format!("http://{}", address.text) };
    let is_here = |url: Url| url.host_str().is_some_and(|host| is_listed("localhost 127.0.0.1 [::1]", host));
    address.is_known() && Url::parse(&url).is_ok_and(is_here)
}

/// gh contacts whichever host an address or a `HOST/OWNER/REPO` names.
fn leaves_github(argument: &str, is_endpoint: bool) -> bool {
    let first = argument.split('/').next().unwrap_or_default();
    let names_host = argument.contains("://")
        || argument.starts_with("//")
        || !is_endpoint && (argument.contains('@') || first.contains('.') && argument.matches('/').count() > 1);
    names_host
        && !["https://github.com/*", "https://api.github.com/*", "github.com/*"]
            .iter()
            .any(|github| fits(github, argument))
}
