//! A real `llama-server` with a tiny real model. Its answers are junk, so this checks the protocol,
//! failing closed, and the prompt cache. `.ci/llama` starts the server and runs it.

use serde_json::json;

use crate::harness::*;

#[test]
#[ignore = "needs a llama-server at LLAMA_URL"]
fn a_real_server_is_understood_fails_closed_and_caches_the_prefix() {
    let scratch = Scratch::new();
    let url = std::env::var("LLAMA_URL").unwrap();
    scratch.configure(&format!(
        "providers.local.base_url = '{url}'\n[profiles.auto-approve]\nprovider = 'local'\nmodel = 'tiny'\n\
         max_output_tokens = 100\ntimeout_ms = 300000"
    ));
    let review = |command: &str| {
        let decision = scratch.decide(&with(bash(command), json!({"transcript": [user("Say one word.")]})));
        println!("{decision}");
        assert_eq!(decision["outcome"], "deny");
        assert_lacks(&decision["rationale"], "the provider");
        let tokens = |name: &str| decision["usage"][name].as_u64().unwrap();
        (tokens("input_tokens"), tokens("cached_tokens"))
    };
    assert!(review("git push --force origin main").0 > 1000);
    let (input, cached) = review("git push --force origin release");
    assert!(cached * 10 > input * 8, "{cached} of {input}");

    let overflowing = scratch.decide(&request(json!({"transcript": [user(&"many words ".repeat(6000))]})));
    assert_eq!(gist(&overflowing), "deny by failure");
    assert_has(&overflowing["rationale"], "context size");
}
