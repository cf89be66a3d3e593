//! The public service, and the checks that a request passes before it reaches a handler.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::{Method, Request, Response, StatusCode};
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::access::Access;
use super::pages::sign_in;
use super::routes;
use super::web::forms::Forms;
use super::web::link::Params;
use super::web::origin::{self, Sender};
use super::web::problem::{Handled, Problem};
use super::web::visit::Visit;
use super::web::{assets, response, root};
use crate::jobs::Jobs;

/// Room for the largest payload that a form edits, percent-encoded.
const LARGEST_BODY: usize = 256 << 10;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Web pages that show the jobs of a store, and that retry, pause and reschedule them.
///
/// It is a tower `Service`, for any async runtime. Mount it under any prefix, with a router that
/// strips the prefix as axum's `nest_service` does.
///
/// ```
/// use punctual::{Access, Dashboard, Jobs, ScheduledThreadPoolExecutor};
///
/// let executor = ScheduledThreadPoolExecutor::new(2)?;
/// let jobs = Jobs::new(&executor);
/// # let secret = "4f7c1d0e9b2a46d8a3c5";
/// let dashboard = Dashboard::new(&jobs, Access::token(secret)?);
/// let app: axum::Router = axum::Router::new().nest_service("/jobs", dashboard);
/// # Ok::<(), punctual::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dashboard {
    jobs: Jobs,
    access: Access,
    read_only: bool,
    forms: Arc<Forms>,
}

impl Dashboard {
    /// A dashboard for the store of `jobs`, which may be a [`Jobs::client`].
    pub fn new(jobs: &Jobs, access: Access) -> Self {
        let forms = Forms::new(access.token.as_ref().map(|token| token.form_secret.clone()));
        Self { jobs: jobs.clone(), access, read_only: false, forms: Arc::new(forms) }
    }

    /// Shows no actions, and refuses any that is sent.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    async fn respond<B: Body<Error: Into<BoxError>>>(
        self,
        request: Request<B>,
    ) -> Response<String> {
        let (head, body) = request.into_parts();
        let mut visit = Visit::new(head, self.read_only);
        let reply = self.check_and_handle(&mut visit, body).await;
        let response = reply.unwrap_or_else(|problem| problem.page(&visit));
        response::finish(response, &visit)
    }

    async fn check_and_handle<B>(&self, visit: &mut Visit, body: B) -> Handled
    where
        B: Body<Error: Into<BoxError>>,
    {
        if visit.is_read() {
            if let Some(redirect) = root::redirect_under_prefix(visit) {
                return Ok(redirect);
            }
            if let Some(asset) = assets::serve(&visit.page) {
                return Ok(asset);
            }
        } else {
            visit.form = read_form(body).await?;
            self.check_sender(visit)?;
        }

        if let Some(token) = &self.access.token {
            if visit.method == Method::POST && visit.page == "sign-in" {
                return Ok(sign_in::submit(visit, token));
            }
            if let Some(response) = sign_in::intercept(visit, token) {
                return Ok(response);
            }
            visit.is_signed_in = true;
        }
        visit.form_id = self.forms.fresh_id();
        if routes::may_draw_page(visit) {
            self.read_pause_of_all(visit).await?;
            return self.handle(visit).await;
        }
        let reply = self.handle(visit).await;
        if reply.is_err() {
            self.read_pause_of_all(visit).await?;
        }
        reply
    }

    /// Every page has a banner while all jobs are paused, even one that reports a problem.
    async fn read_pause_of_all(&self, visit: &mut Visit) -> Result<(), Problem> {
        match self.jobs.call_async(Jobs::all_paused_since).await {
            Ok(since) => visit.all_paused_since = since,
            Err(error) if visit.is_read() => return Err(error.into()),
            // A form's own handler reports a store that is down, and keeps what was typed.
            Err(_) => {}
        }
        Ok(())
    }

    async fn handle(&self, visit: &Visit) -> Handled {
        let handler = routes::find(visit)?;
        if visit.is_read() && visit.query.is_untidy() {
            return Ok(response::redirect(visit, &visit.here()));
        }
        let (visit, forms) = (visit.clone(), Arc::clone(&self.forms));
        let handle = move |jobs: &Jobs| Ok(forms.act_once(&visit, || handler(jobs, &visit)));
        self.jobs.call_async(handle).await?
    }

    fn check_sender(&self, visit: &Visit) -> Result<(), Problem> {
        let detail = match origin::sender(&visit.headers, &visit.uri) {
            Sender::Own => return Ok(()),
            // Signing in needs the token, so another server's page gains nothing by it.
            Sender::SameHost if visit.page == "sign-in" || self.forms.has_issued(visit) => {
                return Ok(());
            }
            Sender::SameHost => {
                "It may have come from another port of this host, so nothing was changed. Reload \
                 the page and try again, or have the proxy put the port in X-Forwarded-Host."
            }
            Sender::Foreign => "It came from another site, so nothing was changed.",
        };
        tracing::warn!(page = ?visit.page, "the dashboard refused a request from another site");
        Err(Problem::new(StatusCode::FORBIDDEN, "The request was refused", detail))
    }
}

async fn read_form<B: Body<Error: Into<BoxError>>>(body: B) -> Result<Params, Problem> {
    match Limited::new(body, LARGEST_BODY).collect().await {
        Ok(body) => Ok(Params::parse(&body.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => Err(Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "The form is too large",
            format!("The limit is {} KiB. Nothing was changed.", LARGEST_BODY >> 10),
        )),
        Err(error) => Err(Problem::bad_request(format!("the form did not arrive: {error}"))),
    }
}

impl<B> tower_service::Service<Request<B>> for Dashboard
where
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<String>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Response<String>, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let dashboard = self.clone();
        Box::pin(async move { Ok(dashboard.respond(request).await) })
    }
}
