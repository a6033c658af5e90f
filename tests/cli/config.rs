//! The config file, `assent init` and `assent doctor`.

use crate::harness::*;
use crate::server::*;

#[test]
fn a_bad_key_is_an_error_that_names_file_line_and_key() {
    for (config, expected) in [
        ("\nprofil = 'manual'", "config.toml:2: profil: unknown field"),
        ("profile = 'fast'", "config.toml:1: profile: there is no profile `fast`"),
        ("[profiles.mine]\n\ntimeout_ms = 0", "config.toml:3: profiles.mine.timeout_ms: must be"),
        ("[profiles.mine]\ntimeout = 5", "config.toml:2: profiles.mine.timeout: unknown field"),
        ("[profiles.mine]\non_deny = 'allow'", "config.toml:2: profiles.mine.on_deny: unknown variant `allow`"),
        ("[profiles.mine]\nmodel = 'm'", "config.toml:2: profiles.mine.model: set `provider` and `model` together"),
        (
            "[profiles.mine]\nmodel = 'm'\nprovider = 'nobody'",
            "config.toml:3: profiles.mine.provider: there is no provider",
        ),
        ("[profiles.mine]\non_deny = ask", "config.toml:2: on_deny:"),
        ("[providers.own]\napi = 'chat'", "config.toml:1: providers.own.base_url: is required"),
        ("[providers.own]\nbase_url = 'localhost:80'", "config.toml:2: providers.own.base_url: must be a URL"),
        ("[providers.own]\nbase_url = 'http://localhost:11434/v1'", "Ollama silently cuts"),
        ("[providers.openai]\napi_key = 'pasted-key'", "config.toml:2: providers.openai.api_key: unknown field"),
        (
            "[providers.openai]\napi_key_env = 'pasted-key'",
            "config.toml:2: providers.openai.api_key_env: must be the name",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.configure(config);
        let output = scratch.run(&["review"], plain().to_string());
        assert_eq!((output.code, output.stdout.as_str()), (2, ""));
        assert_has(&output.stderr, expected);
        assert_lacks(&output.stderr, "pasted-key");
    }
}

#[test]
fn a_bad_language_only_warns() {
    let (scratch, _server) = Scratch::reviewing_with("language = 7", [allow()]);
    let output = scratch.run(&["review"], plain().to_string());
    assert_eq!(output.code, 0);
    assert_has(output.stderr, "config.toml:6: profiles.auto-approve.language");
}

#[test]
fn a_table_overrides_a_built_in_profile_key_by_key_however_it_was_saved() {
    let scratch = Scratch::new();
    scratch.configure("\u{feff}profile = 'assisted'\r\n\r\n[profiles.assisted]\r\non_deny = 'Ask'\r\n");
    assert_eq!(gist(&scratch.decide(&plain())), "ask by profile");
    assert_eq!(scratch.run(&["review", "--profile", "auto-approve"], plain().to_string()).code, 1);
    assert_eq!(scratch.run(&["review", "--profile", "missing"], plain().to_string()).code, 2);
}

#[test]
fn init_offers_deepseek_says_where_evidence_goes_and_keeps_other_settings() {
    let scratch = Scratch::new();
    let mine = "# Mine.\n[profiles.auto-approve]\ntimeout_ms = 5000 # slow line\n";
    scratch.configure(mine);
    assert_eq!(scratch.run(&["init"], "").code, 2);
    let output = scratch.run(&["init", "--yes"], "");
    assert_has(&output.stdout, "sends evidence to https://api.deepseek.com");
    assert_has(&output.stdout, "DEEPSEEK_API_KEY");
    let saved = || std::fs::read_to_string(scratch.state.join("config.toml")).unwrap();
    assert_eq!(
        saved(),
        format!("{mine}provider = \"deepseek\"\nmodel = \"deepseek-flash\"\nreasoning_effort = \"high\"\n")
    );

    scratch.run(&["init", "--yes", "--provider", "ollama", "--model", "small"], "");
    scratch.run(&["init", "--yes"], "");
    assert_eq!(saved(), format!("{mine}provider = \"ollama\"\nmodel = \"small\"\n"));
}

#[test]
fn doctor_makes_one_round_trip_and_records_nothing() {
    let (scratch, server) = (Scratch::new(), Server::start(vec![allow(), http(401, "")]));
    assert_has(scratch.run(&["doctor"], "").stdout, "assent init");
    assert_eq!(scratch.run(&["init", "--yes", "--base-url", &server.url, "--model", "m"], "").code, 0);
    let output = scratch.run(&["doctor"], "");
    assert_eq!((output.code, server.calls()), (0, 1));
    assert_has(&output.stdout, "local/m answered `allow`");
    let output = scratch.run(&["doctor"], "");
    assert_eq!(output.code, 1);
    assert_has(&output.stdout, "check the API key");
    assert_has(&output.stdout, "decisions so far: 0");
}

#[test]
fn a_profile_can_be_named_as_it_is_shown() {
    let scratch = Scratch::new();
    scratch.configure("profile = 'Deferred'");
    assert_eq!(scratch.gist(&asked("frob")), "pending by profile");
    assert_has(
        scratch.run(&["review", "--json", "--profile", "Auto Approve", "-c", "frob"], "").stdout,
        "no reviewer model",
    );
    scratch.configure("[profiles.Auto-Approve]\ndeny = ['ls']");
    assert_has(scratch.run(&["review", "-c", "ls"], "").stderr, "write this profile's name as `auto-approve`");
}

#[test]
fn init_says_when_its_profile_is_not_the_one_in_use() {
    let scratch = Scratch::new();
    scratch.configure("profile = 'assisted'");
    assert_has(scratch.run(&["init", "--yes", "--profile", "Auto-Approve"], "").stdout, "still assisted");
}
