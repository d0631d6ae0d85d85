//! The language server: the pipeline of the command line, run on an editor's unsaved text.

mod actions;
mod completion;
pub(crate) mod cursor;
mod diagnostics;
mod documents;
mod hover;
mod positions;
mod project;
mod rendering;
mod server;

use std::sync::mpsc::{self, Receiver};

use ls_types::{
    CodeActionProviderCapability, CompletionOptions, HoverProviderCapability, InitializeParams,
    InitializeResult, OneOf, ServerCapabilities, ServerInfo, TextDocumentSyncKind,
    TextDocumentSyncOptions,
};
use lsp_server::{Connection, ErrorCode, Message, Response};
use positions::Encoding;
use server::Server;

use crate::fatal::{Fatal, Result};
use crate::gitops::render::remove_temporary_folders;
use crate::pipeline::Options;
use crate::source::FileSystem;

/// The protocol gives each an exit code.
pub(crate) enum End {
    AfterShutdown,
    WithoutShutdown,
}

enum Event {
    Message(Message),
    /// The cache of renders has grown.
    Rendered,
    Disconnected,
}

pub(crate) fn serve(options: Options, disk: FileSystem) -> Result<End> {
    if options.nodes.iter().any(|path| path.as_os_str() == "-") {
        return Err(Fatal::new(
            "--lsp needs standard input, so --nodes must name a file",
        ));
    }
    let (connection, threads) = Connection::stdio();
    let (params, encoding) = initialize(&connection)
        .map_err(|error| Fatal::new(format!("the editor did not start a session: {error}")))?;
    let Connection { sender, receiver } = connection;
    let (queue, events) = mpsc::channel();
    let renders = rendering::Background::start(queue.clone())?;
    // The connection hands over one message at a time. A queue shows which are out of date already.
    std::thread::spawn(move || {
        let messages = receiver.into_iter().map(Event::Message);
        for event in messages.chain([Event::Disconnected]) {
            let _ = queue.send(event);
        }
    });
    let send = Box::new(move |message| drop(sender.send(message)));
    let end = run(
        Server::new(options, disk, &params, encoding, send, renders),
        &events,
    );
    remove_temporary_folders();
    threads
        .join()
        .map_err(|error| Fatal::new(format!("the connection to the editor broke: {error}")))?;
    Ok(end)
}

fn initialize(
    connection: &Connection,
) -> std::result::Result<(InitializeParams, Encoding), Box<dyn std::error::Error>> {
    let (id, params) = connection.initialize_start()?;
    let params: InitializeParams = serde_json::from_value(params)?;
    let encoding = Encoding::negotiate(&params.capabilities);
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..TextDocumentSyncOptions::default()
    };
    let result = InitializeResult {
        capabilities: ServerCapabilities {
            position_encoding: Some(encoding.kind()),
            text_document_sync: Some(sync.into()),
            hover_provider: Some(HoverProviderCapability::Simple(true)),
            completion_provider: Some(CompletionOptions::default()),
            code_action_provider: Some(CodeActionProviderCapability::Simple(true)),
            definition_provider: Some(OneOf::Left(true)),
            ..ServerCapabilities::default()
        },
        server_info: Some(ServerInfo {
            name: "podlint".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        }),
        ..InitializeResult::default()
    };
    connection.initialize_finish(id, serde_json::to_value(result)?)?;
    Ok((params, encoding))
}

/// Checks only while no message waits, and publishes only if none came meanwhile.
fn run(mut server: Server, events: &Receiver<Event>) -> End {
    let mut end = End::WithoutShutdown;
    loop {
        let mut waiting = events.try_recv().ok();
        if waiting.is_none() && matches!(end, End::WithoutShutdown) {
            server.check();
            waiting = events.try_recv().ok();
            if waiting.is_none() {
                server.publish();
            }
        }
        match waiting.or_else(|| events.recv().ok()) {
            None | Some(Event::Disconnected) => return end,
            Some(Event::Rendered) => server.drop_results(),
            Some(Event::Message(Message::Response(_))) => {}
            Some(Event::Message(Message::Notification(note))) if note.method == "exit" => {
                return end;
            }
            Some(Event::Message(Message::Notification(note))) => server.take(note),
            Some(Event::Message(Message::Request(request))) => {
                let response = if matches!(end, End::AfterShutdown) {
                    let reason = "the server has been shut down".to_owned();
                    Response::new_err(request.id, ErrorCode::InvalidRequest as i32, reason)
                } else if request.method == "shutdown" {
                    end = End::AfterShutdown;
                    Response::new_ok(request.id, ())
                } else {
                    server.answer(request)
                };
                server.send(response);
            }
        }
    }
}
