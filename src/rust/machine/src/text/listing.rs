//! A program laid out for reading: numbered instructions among their source lines and notes.

use diagnostic::Result;

use super::printer::{Line, Printer};
use crate::ConstantId;

/// Constants get at most this share of a listing that is cut.
const CONSTANTS_SHARE: usize = 5;

/// Shows up to `most` instructions, then the constants.
pub fn listing(printer: &Printer, most: usize) -> Result<Vec<String>> {
    let program = printer.program;
    let (count, map) = (program.code().len(), program.source_map());
    let width = count.min(most).to_string().len() + 2;
    let indent = " ".repeat(width + 2);
    let mut lines = Vec::new();
    // Labels wait, so that a source line comes before the label that it starts with.
    let (mut labels, mut shown_line, mut notes) = (Vec::new(), None, map.notes.iter().peekable());
    for line in printer.lines() {
        match line {
            Line::Directive(text) if lines.len() < most => lines.push(text),
            Line::Directive(_) => {}
            Line::Function(id) => lines.extend([String::new(), printer.function_header(id)]),
            Line::Label(name) => labels.push(name + ":"),
            Line::Instruction(at) if at >= most => {
                lines.push(format!("... and {} more instructions", count - most));
                labels.clear();
                break;
            }
            Line::Instruction(at) => {
                if let Some((source, number)) = map.line(at).filter(|_| !map.is_assembly)
                    && shown_line.replace((source.name(), number)) != Some((source.name(), number))
                {
                    let file = source
                        .name()
                        .filter(|_| map.sources.len() > 1)
                        .map_or("Line".into(), |name| format!("{name}, line"));
                    lines.push(format!(
                        "// {file} {number}: {}",
                        start_of(source.line(number).trim())
                    ));
                }
                lines.append(&mut labels);
                while let Some((_, note)) = notes.next_if(|note| note.0 as usize <= at) {
                    lines.push(format!("{indent}# {note}"));
                }
                lines.push(format!("{:width$}  {}", at + 1, printer.instruction(at)?));
            }
        }
    }
    lines.append(&mut labels);
    if count <= most {
        lines.extend(notes.map(|(_, note)| format!("{indent}# {note}")));
    }

    let total = program.constants().len();
    let shown = total.min(if count <= most {
        most
    } else {
        most / CONSTANTS_SHARE
    });
    lines.extend((total > 0).then(|| "Constants:".into()));
    for index in 0..shown {
        lines.push(format!(
            "{:>width$}  {}",
            format!("[{index}]"),
            printer.constant(ConstantId(index as u32))?
        ));
    }
    lines.extend((shown < total).then(|| format!("... and {} more constants", total - shown)));
    Ok(lines)
}

/// No console is wider than this, and a source line may be shown many times.
fn start_of(line: &str) -> &str {
    &line[..line.floor_char_boundary(1000)]
}
