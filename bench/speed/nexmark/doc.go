// Package nexmark makes the events of Nexmark, an online auction, and has four of its joins:
// as join files, in Flink SQL, and as plain Go that says what their rows must be.
package nexmark
