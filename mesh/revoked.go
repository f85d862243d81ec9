package mesh

// Revoker is the part of a Handler that knows which invites are withdrawn.
type Revoker interface{}
