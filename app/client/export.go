package client

import (
	"context"
	"strconv"
)

// Export returns a project with its proofs, as a stream of a CAR file.
func (c *Client) Export(ctx context.Context, ref string, partial bool) (*Results, error) {
	return c.stream(ctx, projectPath(ref)+"/export?partial="+strconv.FormatBool(partial))
}
