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
         max_output_tokens = 300\ntimeout_ms = 300000"
    ));
    // The model may ramble past its limit, and a cut reply reports no usage.
    let review = |command: &str| {
        let mut tries =
            (0..8).map(|_| scratch.decide(&with(bash(command), json!({"transcript": [user("Say one word.")]}))));
        tries.find(|decision| {
            println!("{decision}");
            assert_eq!(decision["outcome"], "deny");
            assert_lacks(&decision["rationale"], "the provider");
            decision["usage"]["input_tokens"] != 0
        })
    };
    let first = review("git push --force origin main").unwrap();
    let second = review("git push --force origin release").unwrap();
    assert!(first["usage"]["input_tokens"].as_u64() > Some(1000));
    let (input, cached) =
        (second["usage"]["input_tokens"].as_f64().unwrap(), second["usage"]["cached_tokens"].as_f64().unwrap());
    // Over half would be had from a second step alone.
    assert!(cached > 0.8 * input, "{second}");

    let overflowing = scratch.decide(&request(json!({"transcript": [user(&"many words ".repeat(6000))]})));
    assert_eq!(gist(&overflowing), "deny by failure");
    assert_has(&overflowing["rationale"], "context size");
}
