package record

// GapHeader says that versions of a change's key may have been lost just before it.
const GapHeader = "Jetjoin-After-Gap"
