//! The results as Markdown tables, with ratios against the best Rust peer.

use crate::{
    cases::{Case, Row, SWEEP, Target},
    contender::{Contender, Side},
    results::{Results, rounded},
};

pub fn render(cases: &[Case], results: &Results) -> String {
    let mut text = String::new();
    let (mut met, mut missed) = (0, Vec::new());
    for section in cases.chunk_by(|a, b| a.section == b.section) {
        let lines: Vec<_> = section
            .iter()
            .flat_map(|case| case.rows.iter().map(move |row| Line { case, row, results }))
            .filter(|line| line.row.subject == Contender::Punctual || line.ours().is_some())
            .collect();
        text += &format!("### {}\n\n{}\n", section[0].section, table(&lines));
        let ratios = lines.iter().filter_map(|line| Some((line.ratio()?, &line.case.name)));
        if let Some((ratio, case)) = ratios.min_by(|a, b| a.0.total_cmp(&b.0))
            && section[0].section == SWEEP
        {
            text += &format!("The worst ratio is {ratio:.2}x, in {case}.\n\n");
        }
        for line in lines {
            match line.is_met() {
                Some(true) => met += 1,
                Some(false) => {
                    missed.push(format!("- Missed: {}, {}\n", line.case.name, line.row.label))
                }
                None => {}
            }
        }
    }
    text + &format!("{met} of {} required figures are met.\n", met + missed.len())
        + &missed.concat()
}

struct Line<'a> {
    case: &'a Case,
    row: &'a Row,
    results: &'a Results,
}

impl Line<'_> {
    fn figure(&self, contender: Contender) -> Option<f64> {
        match self.row.target {
            Some(Target::Never) => self.results.worst(&self.case.name, contender, self.row.metric),
            _ => self.results.median(&self.case.name, contender, self.row.metric),
        }
    }

    fn ours(&self) -> Option<f64> {
        self.figure(self.row.subject)
    }

    /// Above one if we are ahead. There is none where the target is a figure close to zero.
    fn ratio(&self) -> Option<f64> {
        let peers =
            Contender::ALL.into_iter().filter(|contender| contender.side() == Side::RustPeer);
        let best = peers.filter_map(|peer| self.figure(peer)).min_by(f64::total_cmp)?;
        let ratio = best / self.ours()?;
        (ratio.is_finite() && matches!(self.row.target, None | Some(Target::Ratio(_))))
            .then_some(ratio)
    }

    fn is_met(&self) -> Option<bool> {
        Some(match self.row.target? {
            Target::Ratio(required) => self.ratio()? >= required,
            Target::Below(limit) => self.ours()? < limit,
            Target::Never => self.ours()? == 0.0,
        })
    }

    fn requirement(&self) -> Option<String> {
        let verdict = if self.is_met()? { "met" } else { "**missed**" };
        Some(match self.row.target? {
            Target::Ratio(required) => format!("{required}x: {verdict}"),
            Target::Below(limit) => format!("under {limit}: {verdict}"),
            Target::Never => format!("none: {verdict}"),
        })
    }
}

struct Column {
    /// The heading first.
    cells: Vec<String>,
    numeric: bool,
}

fn table(lines: &[Line]) -> String {
    let column = |heading: &str, numeric, cell: &dyn Fn(&Line) -> Option<String>| {
        let cells = lines.iter().map(|line| cell(line).unwrap_or_default());
        Column { cells: [heading.to_owned()].into_iter().chain(cells).collect(), numeric }
    };
    let mut columns = vec![
        column("Case", false, &|line| Some(line.case.name.clone())),
        column("Figure", false, &|line| Some(line.row.label.to_owned())),
        column(Contender::Punctual.label(), true, &|line| line.ours().map(rounded)),
    ];
    for peer in Contender::ALL.into_iter().filter(|contender| contender.side() != Side::Ours) {
        columns.push(column(peer.label(), true, &|line| line.figure(peer).map(rounded)));
    }
    columns.push(column("Ratio", true, &|line| line.ratio().map(|ratio| format!("{ratio:.2}x"))));
    columns.push(column("Required", false, &|line| line.requirement()));
    columns.retain(|column| column.cells[1..].iter().any(|cell| !cell.is_empty()));

    let mut rows = vec![String::from("|"); lines.len() + 2];
    for Column { mut cells, numeric } in columns {
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        cells.insert(1, "-".repeat(width - 1) + if numeric { ":" } else { "-" });
        for (row, cell) in rows.iter_mut().zip(cells) {
            *row +=
                &if numeric { format!(" {cell:>width$} |") } else { format!(" {cell:width$} |") };
        }
    }
    rows.join("\n") + "\n"
}
