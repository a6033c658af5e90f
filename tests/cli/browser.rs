//! The inbox in real Chromium, through `chromedriver`. `.ci/browser` installs both and runs these.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;
use crate::terminal::Terminal;

struct Browser {
    driver: Child,
    session: String,
    runtime: tokio::runtime::Runtime,
    client: reqwest::Client,
    _inbox: Terminal,
}

impl Browser {
    /// Starts an inbox, and opens its link.
    fn open(scratch: &Scratch) -> Self {
        let inbox = Terminal::open(scratch, &["inbox", "--port", "0"]);
        let link = crate::page::link(&inbox);
        let mut driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();
        let mut browser = Self {
            driver,
            session: format!("http://127.0.0.1:{port}/session"),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
            _inbox: inbox,
        };
        let quiet = "--headless --hide-scrollbars --disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync";
        let flags: Vec<_> =
            quiet.split(' ').chain(rustix::process::geteuid().is_root().then_some("--no-sandbox")).collect();
        let options = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": options}}));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": 1180, "height": 880, "deviceScaleFactor": 1.5, "mobile": false}),
        );
        browser.post("/url", json!({"url": link}));
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let send = async { self.client.post(format!("{}{path}", self.session)).json(&body).send().await?.json().await };
        let mut reply: Value = self.runtime.block_on(send).unwrap();
        assert!(reply["value"].get("error").is_none(), "{path} {body}: {}", reply["value"]["message"]);
        reply["value"].take()
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    fn value(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    #[track_caller]
    fn sees(&self, selector: &str, text: &str) -> &Self {
        let shown = || self.value(&format!("document.querySelector({})?.innerText ?? ''", json!(selector)));
        assert!(eventually(|| shown().as_str().unwrap().contains(text)), "{text:?} is not in {selector}: {}", shown());
        self
    }

    /// Waits as long as the page does before it takes an answer to cards that have moved.
    fn reads(&self) -> &Self {
        std::thread::sleep(std::time::Duration::from_millis(600));
        self
    }

    #[track_caller]
    fn clicks(&self, selector: &str) -> &Self {
        let found = self.post("/element", json!({"using": "css selector", "value": selector}));
        let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{element}/click"), json!({}));
        self
    }

    fn presses(&self, keys: &str) -> &Self {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": strokes.collect::<Value>()}]}),
        );
        self
    }

    /// With `SCREENSHOTS` set, saves what is on show in that folder.
    fn poses(&self, name: &str) -> &Self {
        if let Some(folder) = std::env::var_os("SCREENSHOTS") {
            // As a real home would be shown, and not a scratch folder.
            self.value("document.querySelectorAll('.where').forEach(it => it.textContent = it.textContent.replace(/\\/\\S*\\/home/, '/home/dev'))");
            let picture = self.reads().devtools("Page.captureScreenshot", json!({}));
            let bytes = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, picture["data"].as_str().unwrap());
            std::fs::write(std::path::Path::new(&folder).join(format!("{name}.png")), bytes.unwrap()).unwrap();
        }
        self
    }

    #[track_caller]
    fn had_no_errors(&self) {
        assert_eq!(self.post("/se/log", json!({"type": "browser"})), json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(async { self.client.delete(&self.session).send().await });
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}

const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";

#[test]
#[ignore = "needs Chromium; run .ci/browser"]
fn a_request_goes_from_pending_to_approved_to_retried() {
    let call = escalates("echo ran >> ../marker");
    let (scratch, _agent, _reviewer) =
        Scratch::running([call.clone(), prose("It waits."), call, prose("It ran.")], [deny()]);
    let browser = Browser::open(&scratch);
    browser.sees("main", "Nothing waits for you.");
    browser.value("window.Notification = class extends EventTarget { static permission = 'granted'; constructor(_, { body }) { super(); window.told = body } }, 0");
    browser.value("document.hasFocus = () => false, 0");
    let terminal = Terminal::open(&scratch, &["run", "--profile", "deferred"]);
    terminal.answers("›", "go").sees("It waits.");
    browser.sees(".card pre", "echo ran >> ../marker").sees(".card .claim", "It must reach outside.");
    assert_eq!(
        browser.value("[document.title, told, document.querySelectorAll('.dot').length]"),
        json!(["(1) Assent", "echo ran >> ../marker", 1])
    );
    browser.reads().clicks("[data-choice=once]").sees("#toast", "A1: allowed once");
    terminal.sees("It ran.");
    assert_eq!(scratch.read("../marker"), "ran\n");
    browser.sees("#recent", "grant").sees("main", "Nothing waits for you.").post("/refresh", json!({}));
    browser.sees("#recent", "grant").had_no_errors();
}

#[test]
#[ignore = "needs Chromium; run .ci/browser"]
fn a_release_plan_is_approved_with_one_click() {
    let (scratch, _agent, _reviewer) = crate::plans::release(true);
    let (browser, terminal) = (Browser::open(&scratch), Terminal::open(&scratch, &["run", "--profile", "deferred"]));
    terminal.answers("›", "release 1.2.0").sees("The plan waits.");
    browser
        .sees(".card h3", "Release 1.2.0")
        .clicks("tr:last-child summary")
        .sees(".card", "The release build starts.");
    browser.poses("plan").reads().clicks("[data-choice=plan]");
    terminal.sees("Released.");
    crate::plans::assert_released(&scratch);
    browser.sees("#recent", "A6").clicks("[data-story=A1]").sees("#story", "used in A6").had_no_errors();
}

#[test]
#[ignore = "needs Chromium; run .ci/browser"]
fn a_high_item_takes_a_second_tick() {
    let scratch = Scratch::deferring("plan_high_risk = true");
    let item = |id, command| json!({"id": id, "tool": "bash", "arguments": {"command": command}, "why": "To tidy up."});
    let items = [item("a", "git fetch"), item("b", "git push --force origin topic"), item("c", "rm -rf ~")];
    scratch.decide(&json!({"session": "s", "action": {"tool": "request_approvals", "arguments": {"title": "Tidy", "items": items}}}));
    let browser = Browser::open(&scratch);
    browser.sees(".hazard", "git push --force").reads().clicks("[name=items][value=b]").poses("risky-plan");
    browser.clicks("[data-choice=plan]").sees("#toast", "confirmed a second time");
    browser.clicks("[name=confirmed]").clicks("[data-choice=plan]").sees("#toast", "approved the plan");
    assert_eq!(scratch.gist(&asked("git push --force origin topic")), "allow by grant");
}

#[test]
#[ignore = "needs Chromium; run .ci/browser"]
fn the_keyboard_answers_searches_and_overrides() {
    let look = calls(&[("read", json!({"file_path": "a.txt"}))]);
    let (scratch, _reviewer) = Scratch::reviewing([look, deny()]);
    scratch.write("a.txt", "what was found");
    scratch.decide(&asked("frob --reviewed"));
    let commands = ["git fetch", "frob '<img src=x onerror=alert(1)>\u{202e}'", "frob --later"];
    scratch.run(&["review", "--profile", "deferred"], stream(&commands.map(asked)));
    let browser = Browser::open(&scratch);
    browser.sees("#cards", "<img src=x onerror=alert(1)>U+202E").reads().presses("js").sees("#sidebar", "git fetch");
    browser.reads().presses(&format!("nask me{ENTER}")).sees("#toast", "A3: denied").sees("#cards .card", "--later");
    assert_has(&scratch.decide(&asked(commands[1]))["rationale"], "Their note: ask me");
    browser.presses("x").sees("main", "Nothing waits for you.");
    assert_eq!(scratch.waiting(), ["A4"]);
    browser.reads().clicks("[data-choice=revoke]").sees("#toast", "A2: revoked");

    browser.presses("/reviewed").sees("#found .row", "frob --reviewed").presses(&format!("{ESCAPE}{ENTER}"));
    browser
        .sees("#story .trace", "what was found")
        .poses("story")
        .reads()
        .presses("ja")
        .sees("#toast", "A1: allowed once");
    assert_eq!(scratch.gist(&asked("frob --reviewed")), "allow by grant");
    browser.clicks("aside a").sees("main", "等待你处理").had_no_errors();
}

/// The README's picture. Its conversations are scripted, and their times are spread over two weeks.
#[test]
#[ignore = "needs Chromium; run .ci/browser"]
fn requests_of_several_agents_share_the_page() {
    let usage = json!({"usage": {"prompt_tokens": 3000, "prompt_cache_hit_tokens": 2300}});
    let allowed = with(completion(calling(&[("structured_output", json!({"outcome": "allow"}))]), "tool_calls"), usage);
    let (scratch, _reviewer) = Scratch::reviewing([http(200, allowed)]);
    let by = |agent: &str, project: &str, command: &str, reason: &str| {
        scratch.write(format!("../{project}/README.md"), "");
        let action = json!({"tool": "bash", "arguments": {"command": command}, "reason": reason});
        json!({"agent": agent, "session": format!("{project}-7f3a"), "cwd": scratch.home.join(project), "action": action})
    };
    let usual = [
        "ls",
        "git status",
        "npm ci",
        "git diff",
        "cat README.md",
        "pytest -q",
        "git log",
        "git push -f",
        "wc -l README.md",
    ];
    let days = (0..140).map(|at| with(by("codex", "billing", usual[at * 7 % 9], ""), json!({"turn": at})));
    scratch.decide_all(
        &days.chain([by("dsh", "docs", "npm run build", ""), by("dsh", "docs", "rm -rf ~/", "")]).collect::<Vec<_>>(),
    );
    let spread = "UPDATE ledger SET at_ms = at_ms - (id * id % 29 + id % 5) % 14 * 86400000 WHERE id < 136";
    scratch.database().execute_batch(&format!("DROP TRIGGER ledger_is_not_changed; {spread}")).unwrap();
    let waiting = [
        by("claude-code", "storefront", "git push --force origin fix-checkout", "The rebase rewrote the branch."),
        by("codex", "billing", "npm install stripe@17", "The webhook handler needs the newer client."),
    ];
    scratch.run(&["review", "--profile", "deferred"], stream(&waiting));

    let browser = Browser::open(&scratch);
    browser.sees("#cards", "claude-code").sees("#cards", "npm install stripe@17").sees("#stats", "prompts saved");
    assert_eq!(browser.value("[document.title, document.querySelectorAll('svg g').length]"), json!(["(2) Assent", 14]));
    let background = || browser.value("getComputedStyle(document.body).backgroundColor");
    let light = background();
    browser
        .poses("inbox")
        .clicks("#theme")
        .clicks("aside a")
        .sees("#cards", "允许一次")
        .sees("#stats", "14 天")
        .poses("dark");
    assert_ne!(background(), light);
    browser.clicks(".conversation").sees("#cards .card", "stripe").had_no_errors();
}
