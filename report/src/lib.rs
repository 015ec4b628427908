//! Self-contained HTML pages, with their plots inline. Whatever text is put on a page stays text.

pub mod plot;

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;color:#1c2330;max-width:1160px;margin:2em auto;padding:0 1em}\
    h2{margin-top:1.6em;border-bottom:1px solid #d5d9e0}\
    table{display:block;overflow-x:auto;border-collapse:collapse;margin-bottom:1em}th,td{padding:.15em 1.6em .15em 0;text-align:left;font-variant-numeric:tabular-nums}\
    div{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,480px),1fr));gap:1.5em}\
    figure{margin:0}figcaption{color:#596273}figcaption b{color:#1c2330}svg{width:100%;height:auto}\
    pre{background:#f4f5f7;padding:1em;overflow:auto}p{overflow-wrap:anywhere}";

/// A plot and what it shows.
pub struct Figure {
    title: String,
    caption: String,
    svg: String,
}

impl Figure {
    /// From one of the functions of [`plot`].
    pub fn new(title: impl Into<String>, caption: impl Into<String>, svg: String) -> Self {
        Self { title: title.into(), caption: caption.into(), svg }
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A page, written from the top down.
pub struct Page(String);

impl Page {
    /// An empty one.
    pub fn new(title: &str) -> Self {
        let title = escaped(title);
        Self(format!(
            "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\
             <title>bsnn: {title}</title><style>{STYLE}</style><h1>{title}</h1>"
        ))
    }

    fn element(&mut self, tag: &str, text: &str) -> &mut Self {
        self.0 += &format!("<{tag}>{}</{tag}>", escaped(text));
        self
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.element("h2", text)
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        self.element("p", text)
    }

    /// Adds text with its line breaks.
    pub fn listing(&mut self, text: &str) -> &mut Self {
        self.element("pre", text)
    }

    /// Adds a table, whose first row is its header.
    pub fn table(&mut self, rows: impl IntoIterator<Item = Vec<String>>) -> &mut Self {
        self.0 += "<table>";
        for (index, row) in rows.into_iter().enumerate() {
            self.0 += "<tr>";
            row.iter()
                .for_each(|cell| _ = self.element(if index == 0 { "th" } else { "td" }, cell));
        }
        self.0 += "</table>";
        self
    }

    /// Adds plots, side by side as far as they fit.
    pub fn figures(&mut self, figures: impl IntoIterator<Item = Figure>) -> &mut Self {
        self.0 += "<div>";
        for Figure { title, caption, svg } in figures {
            self.0 += &format!(
                "<figure>{svg}<figcaption><b>{}.</b> {}</figcaption></figure>",
                escaped(&title),
                escaped(&caption)
            );
        }
        self.0 += "</div>";
        self
    }

    /// The HTML.
    pub fn finish(self) -> String {
        self.0 + "</html>"
    }
}
