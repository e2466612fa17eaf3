//! The frame of an HTML page that holds its own style and scripts, and whose
//! Content-Security-Policy lets it load nothing else. Reports and the live viewer both use it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

const STYLE: &str = include_str!("style.css");
/// What every page draws with. Each comes after those that it imports; they share one scope.
const SCRIPTS: [&str; 17] = [
    include_str!("scripts/dom.js"),
    include_str!("scripts/numbers.js"),
    include_str!("scripts/scale.js"),
    include_str!("scripts/ticks.js"),
    include_str!("scripts/series.js"),
    include_str!("scripts/plot.js"),
    include_str!("scripts/hover.js"),
    include_str!("scripts/selection.js"),
    include_str!("scripts/legend.js"),
    include_str!("scripts/turning.js"),
    include_str!("scripts/scenery.js"),
    include_str!("scripts/camera.js"),
    include_str!("scripts/brush.js"),
    include_str!("scripts/stage.js"),
    include_str!("scripts/sketch.js"),
    include_str!("scripts/navigation.js"),
    include_str!("scripts/animation.js"),
];

pub struct Document {
    style: String,
    script: String,
}

impl Document {
    /// A page with these styles and scripts, after the ones that all pages share.
    pub fn new(styles: &[&str], scripts: &[&str]) -> Document {
        Document {
            style: joined(&[&[STYLE], styles].concat()),
            script: joined(&[&SCRIPTS, scripts].concat()),
        }
    }

    pub(super) fn code_bytes(&self) -> usize {
        self.style.len() + self.script.len()
    }

    /// The whole page. `allowed` is appended to its security policy, and so is empty or starts with
    /// `;`.
    pub fn html(&self, allowed: &str, body: &str) -> String {
        let Document { style, script } = self;
        let policy = format!(
            "default-src 'none'; script-src '{}'; style-src '{}'; img-src data:; base-uri 'none'; \
             form-action 'none'{allowed}",
            hash(script),
            hash(style)
        );
        format!(
            r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Evenstep</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript, which it holds itself.</noscript>
{body}
<script type="module">{script}</script>
</body>
</html>
"#
        )
    }
}

/// Joins files into one, without their imports. It also drops carriage returns, as a browser does
/// before it takes a hash.
fn joined(files: &[&str]) -> String {
    let lines = files.iter().flat_map(|file| file.lines());
    lines.filter(|line| !line.starts_with("import ")).flat_map(|line| [line, "\n"]).collect()
}

fn hash(text: &str) -> String {
    format!("sha256-{}", STANDARD.encode(Sha256::digest(text)))
}
