// Package examples lets programs use the example project files.
package examples

import _ "embed"

// WhiteDwarf is the survey that the demo runs.
//
//go:embed whitedwarf.toml
var WhiteDwarf string
