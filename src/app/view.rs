//! The MCP server with the page as an MCP Apps view. Its two extra tools are served here only, never on stdio.

use std::sync::Arc;

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::{Value, json};

use super::{App, page};
use crate::mcp::{answer, typed};

const URI: &str = "ui://remem/dashboard.html";
const MIME_TYPE: &str = "text/html;profile=mcp-app";

#[derive(Clone)]
pub struct WithView(pub(super) Arc<App>);

impl ServerHandler for WithView {
    fn get_info(&self) -> ServerConfig {
        let mut info = self.0.server.get_info();
        info.capabilities.resources = Some(typed(json!({})));
        info.capabilities.extensions =
            Some(typed(json!({ "io.modelcontextprotocol/ui": { "mimeTypes": [MIME_TYPE] } })));
        info
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let hints = |reads: bool| json!({ "readOnlyHint": reads, "destructiveHint": !reads, "idempotentHint": true, "openWorldHint": false });
        let mut list = self.0.server.list_tools(request, context).await?;
        list.tools.push(typed(json!({
            "name": "open_dashboard",
            "description": "Show the user their memory: sessions, search and review.",
            "inputSchema": { "type": "object" },
            "annotations": hints(true),
            "_meta": { "ui": { "resourceUri": URI }, "ui/resourceUri": URI },
        })));
        list.tools.push(typed(json!({
            "name": "dashboard_call",
            "description": "Used by the dashboard view, not by the model.",
            "inputSchema": { "type": "object", "properties": { "operation": { "type": "string" }, "arguments": { "type": "object" } }, "required": ["operation"] },
            "annotations": hints(false),
            "_meta": { "ui": { "resourceUri": URI, "visibility": ["app"] } },
        })));
        Ok(list)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        match &*request.name {
            "open_dashboard" => Ok(answer(Ok(
                "The dashboard is shown if this host supports MCP Apps. Otherwise the user can run `remem app`."
                    .to_owned(),
            ))),
            "dashboard_call" => {
                let given = Value::Object(request.arguments.unwrap_or_default());
                let result = self.0.call(
                    given["operation"].as_str().unwrap_or(""),
                    given["arguments"].as_object().cloned().unwrap_or_default(),
                );
                Ok(answer(result.map(|result| result.to_string())))
            }
            _ => self.0.server.call_tool(request, context).await,
        }
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(typed(
            json!({ "resources": [{ "uri": URI, "name": "dashboard", "description": "See, search and correct what the agents remember", "mimeType": MIME_TYPE }] }),
        ))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != URI {
            return Err(ErrorData::resource_not_found(format!("the only resource is {URI}"), None));
        }
        let meta = json!({ "ui": { "csp": { "connectDomains": [], "resourceDomains": [] }, "prefersBorder": true } });
        Ok(typed::<ReadResourceResult>(
            json!({ "contents": [{ "uri": URI, "mimeType": MIME_TYPE, "text": *page::HTML, "_meta": meta }] }),
        )
        .into())
    }
}
