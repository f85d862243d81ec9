package mesh

// limits is what each member has lately cost this node. Its zero value is ready to use.
type limits struct{}
