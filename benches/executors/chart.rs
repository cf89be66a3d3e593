//! The results as one SVG: a small bar chart for each headline figure.

use crate::{
    Fallible,
    contender::{Contender, Side},
    results::{Results, rounded},
};

const PANEL_WIDTH: usize = 440;
const PANEL_HEIGHT: usize = 194;
const MARGIN: usize = 20;
const LABEL_WIDTH: usize = 156;
const LONGEST_BAR: f64 = 220.0;
const BAR_PITCH: usize = 21;

struct Panel {
    title: &'static str,
    case: &'static str,
    metric: &'static str,
    scale: Scale,
}

#[derive(Clone, Copy)]
enum Scale {
    Microseconds,
    MillionsASecond,
}

const PANELS: [Panel; 6] = [
    lateness("Lateness, median", "p50_us"),
    lateness("Lateness, 99th percentile", "p99_us"),
    throughput("Schedule", "schedule/1"),
    throughput("Schedule and cancel", "churn/at-once/1"),
    throughput("1M timers fall due", "fire/100ms"),
    throughput("Execute on the base pool", "execute/1"),
];

const fn lateness(title: &'static str, metric: &'static str) -> Panel {
    Panel { title, case: "lateness/empty", metric, scale: Scale::Microseconds }
}

const fn throughput(title: &'static str, case: &'static str) -> Panel {
    Panel { title, case, metric: "wall_ns", scale: Scale::MillionsASecond }
}

pub fn render(results: &Results) -> Fallible<String> {
    let width = 2 * (PANEL_WIDTH + MARGIN);
    let height = PANELS.len().div_ceil(2) * PANEL_HEIGHT + MARGIN;
    // The background is painted so that the text stays readable on a dark page.
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">
<title>Lateness and throughput of punctual beside its peers</title>
<rect width="{width}" height="{height}" rx="6" fill="#ffffff"/>
"##
    );
    for (index, panel) in PANELS.iter().enumerate() {
        let (x, y) = (MARGIN + index % 2 * PANEL_WIDTH, MARGIN + index / 2 * PANEL_HEIGHT);
        svg += &format!("<g transform=\"translate({x} {y})\">\n{}</g>\n", panel.draw(results)?);
    }
    Ok(svg + "</svg>\n")
}

impl Panel {
    fn draw(&self, results: &Results) -> Fallible<String> {
        let (unit, convert): (_, fn(f64) -> f64) = match self.scale {
            Scale::Microseconds => ("µs; shorter is better", |micros| micros),
            Scale::MillionsASecond => {
                ("million tasks a second; longer is better", |nanos| 1e3 / nanos)
            }
        };
        let median = |contender| results.median(self.case, contender, self.metric);
        let bars: Vec<_> =
            Contender::ALL.into_iter().filter_map(|c| Some((c, convert(median(c)?)))).collect();
        let longest = bars.iter().map(|&(_, value)| value).max_by(f64::total_cmp);
        let longest = longest.ok_or_else(|| format!("the chart needs the case {}", self.case))?;

        let mut svg = format!(
            r##"<text y="12" font-size="15" font-weight="bold">{}</text>
<text y="29" font-size="12" fill="#59636e">{unit}</text>
"##,
            self.title
        );
        for (index, (contender, value)) in bars.into_iter().enumerate() {
            let (colour, weight) = match contender.side() {
                Side::Ours => ("#0969da", "bold"),
                Side::RustPeer => ("#818b98", "normal"),
                Side::Java => ("#c8d1da", "normal"),
            };
            let top = 40 + index * BAR_PITCH;
            let length = (value / longest * LONGEST_BAR).max(1.0);
            svg += &format!(
                r#"<g transform="translate({LABEL_WIDTH} {top})" font-weight="{weight}"><text x="-8" y="12" text-anchor="end">{}</text><rect width="{length:.1}" height="15" fill="{colour}"/><text x="{:.1}" y="12">{}</text></g>
"#,
                contender.label(),
                length + 6.0,
                rounded(value),
            );
        }
        Ok(svg)
    }
}
