//! Joins the viewer's source files. `build.rs` lists them, so a new one needs no mention here.

use indexmap::IndexSet;

/// Each file under `viewer/` with its text, in order of path.
const FILES: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/viewer_files.rs"));

fn files_in(
    folder: &str,
    extension: &str,
) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    let wanted = move |path: &str| path.starts_with(folder) && path.ends_with(extension);
    FILES.iter().filter(move |(path, _)| wanted(path))
}

pub fn styles(page: &str) -> String {
    let own = format!("{page}/");
    let files = files_in("common/", ".css").chain(files_in(&own, ".css"));
    files.map(|(_, text)| *text).collect()
}

/// The page's `panels/`, its `main.js`, and all that they import.
pub fn script(page: &str) -> String {
    let mut bundle = Bundle {
        text: "const modules = [];\n".to_owned(),
        started: IndexSet::new(),
    };
    for (path, _) in files_in(&format!("{page}/panels/"), ".js") {
        bundle.add(path);
    }
    bundle.add(&format!("{page}/main.js"));
    bundle.text
}

/// It knows the forms that the formatter leaves, `import { a, b } from "./c.js";` and `export`
/// before the declaration of one name. The linter refuses cycles.
struct Bundle {
    text: String,
    started: IndexSet<String>,
}

impl Bundle {
    /// Appends a module in a scope of its own, after those it imports. Returns its index.
    fn add(&mut self, path: &str) -> usize {
        let (index, is_new) = self.started.insert_full(path.to_owned());
        if !is_new {
            return index;
        }
        let file = FILES.iter().find(|file| file.0 == path);
        let mut lines = file.expect("the type checker finds each import").1.lines();
        let (mut body, mut exports) = (String::new(), Vec::new());
        while let Some(line) = lines.next() {
            if let Some(start) = line.strip_prefix("import ") {
                let mut import = start.to_owned();
                while !import.ends_with(';') {
                    import += lines.next().expect("an import ends");
                }
                let (names, from) = import.split_once(" from ").expect("an import has names");
                let imported = self.add(&resolve(path, from.trim_matches(['"', ';'])));
                body += &format!(
                    "const {} = modules[{imported}];",
                    names.replace(" as ", ": ")
                );
            } else if let Some(declaration) = line.strip_prefix("export ") {
                let mut words = declaration.split([' ', '(']).skip(1);
                exports.extend(words.find(|word| !["function", "function*"].contains(word)));
                body += declaration;
            } else {
                body += line;
            }
            body.push('\n');
        }
        let exports = exports.join(", ");
        self.text += &format!("// {path}\n{{\n{body}modules[{index}] = {{ {exports} }};\n}}\n");
        index
    }
}

fn resolve(importer: &str, relative: &str) -> String {
    let mut parts: Vec<_> = importer.split('/').collect();
    parts.pop();
    for part in relative.split('/') {
        match part {
            "." => {}
            ".." => _ = parts.pop(),
            name => parts.push(name),
        }
    }
    parts.join("/")
}
