//! Headless Chromium, through the few WebDriver commands that the tests need.

use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use serde_json::{Value, json};

use crate::site::wait_until;

/// A name that the browser resolves to loopback. Unlike an address there, it is not trusted as a
/// secure origin over plain HTTP, so requests to it have no `Sec-Fetch-Site`.
pub const HOST: &str = "ops.test";

pub struct Browser {
    driver: Child,
    agent: ureq::Agent,
    /// The driver's URL, and then the session's.
    url: String,
}

impl Browser {
    pub fn start(with_script: bool) -> Self {
        let mut command = Command::new(on_path(&["chromedriver"]));
        let mut driver = command.arg("--port=0").stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(driver.stdout.take().unwrap());
        let port = (&mut output).lines().map_while(Result::ok).find_map(|line| {
            Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned())
        });
        thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let url = format!("http://127.0.0.1:{}/session", port.expect("chromedriver did not start"));
        let mut browser = Self { driver, agent: config.build().into(), url };

        let resolver = format!("--host-resolver-rules=MAP {HOST} 127.0.0.1");
        let mut arguments = vec!["--headless", "--window-size=1280,600", "--disable-dev-shm-usage"];
        arguments.extend([&*resolver, "--no-proxy-server"]);
        if rustix::process::geteuid().is_root() {
            arguments.push("--no-sandbox");
        }
        let options = json!({
            "binary": on_path(&["chromium", "chromium-browser", "google-chrome"]),
            "args": arguments,
            "prefs": {"profile.managed_default_content_settings.javascript": if with_script { 1 } else { 2 }},
        });
        let wanted = json!({
            "goog:chromeOptions": options,
            "acceptInsecureCerts": true,
            "timeouts": {"implicit": 30_000},
        });
        let session = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}})).unwrap();
        browser.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let mut response =
            self.agent.post(format!("{}{path}", self.url)).send(body.to_string()).unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        let value = serde_json::from_str::<Value>(&text).unwrap()["value"].take();
        if response.status().is_success() { Ok(value) } else { Err(value) }
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({"url": url})).unwrap();
    }

    pub fn back(&self) {
        self.call("/back", json!({})).unwrap();
    }

    /// Sends a command of the DevTools protocol.
    #[track_caller]
    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({"cmd": command, "params": parameters})).unwrap()
    }

    pub fn use_mouse(&self, steps: Value) {
        let mouse = json!({"type": "pointer", "id": "mouse", "actions": steps});
        self.call("/actions", json!({"actions": [mouse]})).unwrap();
    }

    /// It holds for later pages too.
    pub fn set_animation_speed(&self, speed: f64) {
        self.devtools("Animation.enable", json!({}));
        self.devtools("Animation.setPlaybackRate", json!({"playbackRate": speed}));
    }

    pub fn forget_cookies(&self) {
        self.devtools("Network.clearBrowserCookies", json!({}));
    }

    pub fn set_width(&self, width: u32) {
        let screen =
            json!({"width": width, "height": 600, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    /// The status with which the page was served. `None` while it is being replaced.
    pub fn status(&self) -> Option<u64> {
        self.try_eval("performance.getEntriesByType('navigation')[0].responseStatus").ok()?.as_u64()
    }

    /// Waits until the page takes clicks, which it does not just after an action.
    pub fn settle(&self) {
        let is_settled = "document.readyState == 'complete' && \
            !document.getAnimations().some((it) => it.animationName == 'ignore-clicks')";
        wait_until(|| self.try_eval(is_settled) == Ok(json!(true)));
    }

    #[track_caller]
    fn on_element(&self, xpath: &str, command: &str, body: Value) {
        let found = self.call("/element", json!({"using": "xpath", "value": xpath})).unwrap();
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.call(&format!("/element/{id}/{command}"), body).unwrap();
    }

    /// Clicks the first link, button, option or summary whose text starts with `text`.
    #[track_caller]
    pub fn click(&self, text: &str) {
        self.settle();
        let xpath = format!("(//a|//button|//option|//summary)[starts-with(., '{text}')]");
        self.on_element(&xpath, "click", json!({}));
    }

    #[track_caller]
    pub fn click_labelled(&self, label: &str) {
        self.settle();
        self.on_element(&format!("//*[@aria-label='{label}']"), "click", json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, name: &str, text: &str) {
        self.on_element(&format!("//body//*[@name='{name}']"), "value", json!({"text": text}));
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.try_eval(expression).unwrap()
    }

    pub fn try_eval(&self, expression: &str) -> Result<Value, Value> {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Waits until the page visibly has `text`.
    #[track_caller]
    pub fn see(&self, text: &str) {
        let expression = format!("document.body.innerText.includes({})", json!(text));
        wait_until(|| self.try_eval(&expression) == Ok(json!(true)));
    }

    /// Script errors, and whatever the content security policy blocked.
    pub fn errors(&self) -> Vec<Value> {
        let log = self.call("/se/log", json!({"type": "browser"})).unwrap();
        let entries = log.as_array().unwrap().iter();
        entries.filter(|it| it["level"] == "SEVERE" && it["source"] != "network").cloned().collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.agent.delete(&self.url).call();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}

fn on_path(names: &[&str]) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut files =
        env::split_paths(&path).flat_map(|it| names.iter().map(move |name| it.join(name)));
    files.find(|file| file.is_file()).unwrap_or_else(|| panic!("{} is not on PATH", names[0]))
}
