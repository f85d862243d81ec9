// Package client calls a node's HTTP API. It also holds the types on the wire,
// which the server shares.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/covey-mesh/covey/workpool/project"
)

// direct has no Proxy, so the token and the data never leave this device.
var direct = &http.Transport{IdleConnTimeout: 30 * time.Second}

// Client calls one node. It is safe for concurrent use. An error that the node
// returns is a *Problem. A ref is a project's ID, a prefix of one, or its name.
type Client struct{ Address }

// Info describes the node.
func (c *Client) Info(ctx context.Context) (Info, error) {
	return call[Info](ctx, c, http.MethodGet, "/node", nil)
}

// Peers lists the connected members.
func (c *Client) Peers(ctx context.Context) ([]Peer, error) {
	return call[[]Peer](ctx, c, http.MethodGet, "/peers", nil)
}

// Projects returns every project's status, the newest first.
func (c *Client) Projects(ctx context.Context) ([]project.Status, error) {
	return call[[]project.Status](ctx, c, http.MethodGet, "/projects", nil)
}

// Status returns a project's progress.
func (c *Client) Status(ctx context.Context, ref string) (project.Status, error) {
	return call[project.Status](ctx, c, http.MethodGet, projectPath(ref), nil)
}

// Cancel ends a project for everyone.
func (c *Client) Cancel(ctx context.Context, ref string) (Outcome, error) {
	return call[Outcome](ctx, c, http.MethodPost, projectPath(ref)+"/cancel", nil)
}

// Remove deletes the node's copy of a project, and returns its last status.
func (c *Client) Remove(ctx context.Context, ref string) (project.Status, error) {
	return call[project.Status](ctx, c, http.MethodDelete, projectPath(ref), nil)
}

// projectPath escapes dots too, since a project may be named "..".
func projectPath(ref string) string {
	return "/projects/" + strings.ReplaceAll(url.PathEscape(ref), ".", "%2E")
}

func call[T any](ctx context.Context, c *Client, method, path string, body []byte) (answer T, err error) {
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	err = decode(response, &answer)
	return answer, err
}

func (c *Client) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	return c.sendAs(ctx, method, path, "", bytes.NewReader(body))
}

func (c *Client) sendAs(ctx context.Context, method, path, contentType string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+"/api/v1"+path, body)
	if err != nil {
		return nil, err
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := direct.RoundTrip(request)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the node stopped before it answered")
	}
	if err != nil {
		return nil, fmt.Errorf("no answer from the node at %s: %w", c.URL, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	problem := &Problem{Status: response.StatusCode, Detail: "the node answered " + response.Status}
	_ = decode(response, problem) // net/http refuses a malformed request in plain text
	return nil, problem
}

func decode(response *http.Response, into any) error {
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("cannot read the node's answer: %w", err)
	}
	return nil
}
