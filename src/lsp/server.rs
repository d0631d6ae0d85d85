//! What the server knows, and what each message of the editor does to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ls_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument,
    DidSaveTextDocument, LogMessage, Notification as Note,
};
use ls_types::request::{
    CodeActionRequest, Completion, GotoDefinition, HoverRequest, RegisterCapability, Request as Ask,
};
use ls_types::{InitializeParams, LogMessageParams, MessageType, Uri};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use super::diagnostics::Published;
use super::documents::{Document, Documents};
use super::positions::Encoding;
use super::project::Project;
use super::rendering::Background;
use super::{actions, completion, hover};
use crate::config;
use crate::pipeline::{Options, drop_elsewhere};
use crate::source::FileSystem;

pub(super) struct Server {
    options: Options,
    documents: Documents,
    /// For each open file, the folder that it is checked with.
    roots: BTreeMap<PathBuf, PathBuf>,
    projects: BTreeMap<PathBuf, Project>,
    published: Published,
    is_published: bool,
    /// A file was opened or saved, so what the cache lacks is to be rendered.
    may_render: bool,
    renders: Background,
    sender: Box<dyn Fn(Message)>,
}

/// The open file that a request is about.
pub(super) struct Subject<'a> {
    pub path: &'a Path,
    pub document: &'a Document,
    pub documents: &'a Documents,
    pub project: &'a Project,
}

impl Server {
    pub(super) fn new(
        options: Options,
        disk: FileSystem,
        params: &InitializeParams,
        encoding: Encoding,
        sender: Box<dyn Fn(Message)>,
        renders: Background,
    ) -> Self {
        let mut documents = Documents::new(disk, encoding);
        let folders = params
            .workspace_folders
            .iter()
            .flatten()
            .map(|folder| &folder.uri);
        #[expect(deprecated, reason = "some editors name no other folder")]
        let folders = folders.chain(&params.root_uri);
        folders.for_each(|uri| documents.add_folder(uri));
        let server = Self {
            options,
            documents,
            roots: BTreeMap::new(),
            projects: BTreeMap::new(),
            published: Published::default(),
            is_published: true,
            may_render: false,
            renders,
            sender,
        };
        let workspace = params.capabilities.workspace.as_ref();
        let watching = workspace.and_then(|workspace| workspace.did_change_watched_files);
        if watching.is_some_and(|watching| watching.dynamic_registration == Some(true)) {
            server.watch_files();
        }
        server
    }

    pub(super) fn send(&self, message: impl Into<Message>) {
        (self.sender)(message.into());
    }

    /// A checkout of another branch changes files that are not open.
    fn watch_files(&self) {
        let pattern = "**/{*.yaml,*.yml,*.json,*.txt,*.tpl,*.gotmpl,*.env,*.tgz,Kustomization,.gitignore,.sourceignore}";
        let registration = json!({
            "id": "files",
            "method": DidChangeWatchedFiles::METHOD,
            "registerOptions": {"watchers": [{"globPattern": pattern}]},
        });
        let params = json!({"registrations": [registration]});
        self.send(Request::new(
            1.into(),
            RegisterCapability::METHOD.to_owned(),
            params,
        ));
    }

    pub(super) fn take(&mut self, note: Notification) {
        let taken = match note.method.as_str() {
            DidOpenTextDocument::METHOD => {
                self.on::<DidOpenTextDocument>(note.params, |server, params| {
                    let path = server.documents.path_of(&params.text_document.uri)?;
                    server.published.forget_version(&path);
                    server.documents.add(path, params.text_document);
                    server.note_change_on_disk()
                })
            }
            DidChangeTextDocument::METHOD => {
                self.on::<DidChangeTextDocument>(note.params, |server, params| {
                    let path = server.documents.path_of(&params.text_document.uri)?;
                    server.published.forget_version(&path);
                    server.documents.edit(
                        &path,
                        params.text_document.version,
                        params.content_changes,
                    );
                    server
                        .projects
                        .values()
                        .for_each(|project| project.cache.note_edit(&path));
                    server.drop_results();
                    Some(())
                })
            }
            DidSaveTextDocument::METHOD => {
                self.on::<DidSaveTextDocument>(note.params, |server, params| {
                    let path = server.documents.path_of(&params.text_document.uri)?;
                    server.published.forget_version(&path);
                    server.documents.open.get_mut(&path)?.is_half_typed = false;
                    server.note_change_on_disk()
                })
            }
            DidCloseTextDocument::METHOD => {
                self.on::<DidCloseTextDocument>(note.params, |server, params| {
                    let path = server.documents.path_of(&params.text_document.uri)?;
                    server.documents.open.remove(&path);
                    server.note_change_on_disk()
                })
            }
            DidChangeWatchedFiles::METHOD => self
                .on::<DidChangeWatchedFiles>(note.params, |server, _| server.note_change_on_disk()),
            _ => Ok(()),
        };
        if let Err(error) = taken {
            let params = LogMessageParams {
                typ: MessageType::WARNING,
                message: format!("cannot read {}: {error}", note.method),
            };
            self.send(Notification::new(LogMessage::METHOD.to_owned(), params));
        }
    }

    /// `act` gives nothing if the message is about no file of the server's.
    fn on<N: Note>(
        &mut self,
        params: Value,
        act: impl FnOnce(&mut Self, N::Params) -> Option<()>,
    ) -> serde_json::Result<()> {
        act(self, serde_json::from_value(params)?);
        Ok(())
    }

    fn note_change_on_disk(&mut self) -> Option<()> {
        let fs = self.documents.file_system();
        let roots = self
            .documents
            .open
            .keys()
            .map(|path| (path.clone(), self.root_of(&fs, path)));
        self.roots = roots.collect();
        // The last project stays, since some editors close one file before they open the next.
        if !self.roots.is_empty() {
            self.projects
                .retain(|root, _| self.roots.values().any(|own| own == root));
        }
        for root in self.roots.values() {
            let new = || Project::new(&self.options, &fs, root);
            self.projects.entry(root.clone()).or_insert_with(new);
        }
        self.projects
            .values()
            .for_each(|project| project.cache.note_change_on_disk());
        self.may_render = true;
        self.drop_results();
        Some(())
    }

    /// The folder of the file's config, or else the editor's folder that holds it, or else the file.
    fn root_of(&self, fs: &FileSystem, path: &Path) -> PathBuf {
        if self.options.config.is_none()
            && let Some(config) = config::find(fs, path)
        {
            return crate::source::paths::folder(&config).to_owned();
        }
        let folders = self.documents.folders.iter().map(|(real, _)| real);
        let holders = folders.filter(|folder| path.starts_with(folder));
        holders.max().map_or(path, PathBuf::as_path).to_owned()
    }

    pub(super) fn drop_results(&mut self) {
        for project in self.projects.values_mut() {
            drop_elsewhere(project.checked.take());
        }
        self.is_published = false;
    }

    /// Brings each project up to the editor's text.
    pub(super) fn check(&mut self) {
        for (root, project) in &mut self.projects {
            let own = self.roots.iter().filter(|(_, own)| *own == root);
            let open: Vec<_> = own.map(|(path, _)| path).collect();
            if !open.is_empty() {
                project.check(&self.documents, &open);
            }
        }
        if std::mem::take(&mut self.may_render) {
            let needs_tools = |project: &&Project| {
                project
                    .last_runs()
                    .any(|run| run.outcome.laziness.needs_tools)
            };
            let waiting = self.projects.values().filter(needs_tools);
            self.renders.render(
                waiting.map(|project| &project.options),
                self.documents.file_system(),
            );
        }
    }

    pub(super) fn publish(&mut self) {
        if std::mem::replace(&mut self.is_published, true) {
            return;
        }
        let projects = self
            .roots
            .iter()
            .map(|(path, root)| (path, &self.projects[root]));
        for note in self
            .published
            .update(&self.documents, &Vec::from_iter(projects))
        {
            self.send(note);
        }
    }

    pub(super) fn answer(&mut self, request: Request) -> Response {
        let Request { id, method, params } = request;
        let answer = match method.as_str() {
            HoverRequest::METHOD => self.respond::<HoverRequest>(params, |server, params| {
                let at = params.text_document_position_params;
                hover::at(&server.subject(&at.text_document.uri)?, at.position)
            }),
            Completion::METHOD => self.respond::<Completion>(params, |server, params| {
                let at = params.text_document_position;
                completion::items(&server.subject(&at.text_document.uri)?, at.position)
            }),
            GotoDefinition::METHOD => self.respond::<GotoDefinition>(params, |server, params| {
                let at = params.text_document_position_params;
                completion::definition(&server.subject(&at.text_document.uri)?, at.position)
            }),
            CodeActionRequest::METHOD => {
                self.respond::<CodeActionRequest>(params, |server, params| {
                    actions::within(&server.subject(&params.text_document.uri)?, params.range)
                })
            }
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("podlint has no {method}"),
                );
            }
        };
        match answer {
            Ok(answer) => Response::new_ok(id, answer),
            Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
        }
    }

    fn respond<R: Ask>(
        &mut self,
        params: Value,
        answer: impl FnOnce(&Self, R::Params) -> R::Result,
    ) -> serde_json::Result<Value> {
        let params = serde_json::from_value(params)?;
        self.check();
        serde_json::to_value(answer(self, params))
    }

    fn subject(&self, uri: &Uri) -> Option<Subject<'_>> {
        let (path, document) = self
            .documents
            .open
            .get_key_value(&self.documents.path_of(uri)?)?;
        Some(Subject {
            path,
            document,
            documents: &self.documents,
            project: self.projects.get(self.roots.get(path)?)?,
        })
    }
}
