//! Viewers that arrive in the very moment when their activity opens.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use porthole_core::{Caller, Config, Host, OpenSpec, Write};
use porthole_history::History;
use porthole_producer::SystemHost;
use porthole_server::{Caps, Store};

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_viewer_that_races_the_opening_still_follows_the_output() {
    let (folder, host) = (tempfile::tempdir().unwrap(), Arc::new(SystemHost));
    let grace = Duration::from_secs(60);
    let history = History::open(folder.path(), Caps::default(), Config::default(), grace, host);
    let history = Arc::new(history.unwrap());
    for _ in 0..100 {
        let key = SystemHost.new_key();
        let viewers = [(); 3].map(|()| {
            let (history, key) = (history.clone(), key.clone());
            tokio::spawn(async move {
                loop {
                    match history.attach(&key, &Caller::Everyone, Waker::noop().clone()).await {
                        Ok(source) => return source,
                        Err(_) => tokio::task::yield_now().await,
                    }
                }
            })
        });
        let spec = OpenSpec { key: Some(key.clone()), ..OpenSpec::new("bash", "job") };
        history.open(spec).await.unwrap();
        let mut sources = Vec::new();
        for viewer in viewers {
            sources.push(viewer.await.unwrap());
        }
        history.write(&key, Write::Raw("text".into())).await.unwrap();
        for source in sources {
            assert_eq!(source.progress().total, 4);
        }
    }
}
