// Package detmath has the functions of package math that differ between
// devices, rewritten to give the same bits on all of them.
package detmath

//go:generate go run ./formulas
