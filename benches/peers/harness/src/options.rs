//! The command line, which `peers` and the areas share.

const USAGE: &str = "\
usage: peers [--quick] [--list] [--write] [AREA | AREA/ROW]...

With no arguments, runs every row and rewrites the tables and the chart in docs/.

  AREA/ROW  run this row, or else every row whose name starts so
  --quick   fewer and shorter turns, and a smaller load in the longest rows
  --list    name the rows and run nothing
  --write   rewrite docs/ although only some rows ran, taking the others from earlier runs";

#[derive(Default)]
pub struct Options {
    pub quick: bool,
    pub list: bool,
    pub write: bool,
    pub names: Vec<String>,
}

impl Options {
    /// Reads the command line, or prints the usage and exits.
    pub fn from_arguments() -> Self {
        let mut options = Self::default();
        for argument in std::env::args().skip(1) {
            match argument.as_str() {
                "--quick" => options.quick = true,
                "--list" => options.list = true,
                "--write" => options.write = true,
                "--help" | "-h" => {
                    println!("{USAGE}");
                    std::process::exit(0);
                }
                flag if flag.starts_with('-') => Self::reject(&format!("unknown option {flag}")),
                _ => options.names.push(argument),
            }
        }
        if options.quick && options.write {
            Self::reject("quick figures are too rough for the docs: drop --quick or --write");
        }
        options
    }

    /// Says what is wrong with the command line, and exits.
    pub fn reject(fault: &str) -> ! {
        eprintln!("{fault}\n\n{USAGE}");
        std::process::exit(2);
    }
}
