//go:build !wasip1

package sdk

import "embed"

// Source is the rest of this package, and the C header, which `covey new` copies
// into projects so that they build with no network.
//
//go:embed sdk.go declare.go decode.go encode.go line.go module.go native.go random.go serve.go shape.go c/covey.h
var Source embed.FS
