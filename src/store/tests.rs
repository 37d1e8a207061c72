use std::fs;
use std::io::{Cursor, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::workshop::{PROMISED, files_in};
use super::*;

fn place() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let target = folder.path().join("out");
    (folder, target)
}

fn write(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }
}

fn build(target: &Path, rebuild: Rebuild, files: &[(&str, &str)]) -> anyhow::Result<()> {
    let staged = StagedFolder::with(target, "test", rebuild)?;
    write(staged.path(), files);
    staged.commit()
}

/// As `name=text`, without the manifest.
fn held(folder: &Path) -> Vec<String> {
    let names = files_in(folder).unwrap().into_iter().filter(|name| name != MANIFEST);
    names.map(|name| format!("{name}={}", fs::read_to_string(folder.join(&name)).unwrap())).collect()
}

const REPLACE: Rebuild = Rebuild::Replace { inputs: &[] };

#[test]
fn an_unfinished_file_leaves_nothing_behind() {
    let (folder, target) = place();
    let staged = StagedFile::new(&target, |_| false).unwrap();
    fs::write(staged.path(), "half").unwrap();
    drop(staged);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn only_an_earlier_file_is_replaced_and_it_stays_private() {
    let (_folder, target) = place();
    fs::write(&target, "mine").unwrap();
    assert!(StagedFile::new(&target, |path| starts_with(path, "mic,")).is_err());
    fs::write(&target, "mic,old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
    StagedFile::new(&target, |path| starts_with(path, "mic,")).unwrap().commit_with("mic,new").unwrap();
    assert_eq!(fs::read_to_string(&target).unwrap(), "mic,new");
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_file_that_appears_meanwhile_is_kept_and_so_is_the_result() {
    let (folder, target) = place();
    let staged = StagedFile::new(&target, |_| true).unwrap();
    fs::write(&target, "mine").unwrap();
    assert!(staged.commit_with("result").is_err());
    assert_eq!(held(folder.path()), ["out=mine", "out.new=result"]);
}

#[test]
fn a_rebuild_drops_its_stale_files_and_keeps_the_users_and_the_permissions() {
    let (folder, target) = place();
    build(&target, REPLACE, &[("a", "1"), ("old/b", "1")]).unwrap();
    write(&target, &[("notes", "mine")]);
    let paths = [(target.clone(), 0o700), (target.join("a"), 0o600)];
    paths
        .iter()
        .for_each(|(path, mode)| fs::set_permissions(path, PermissionsExt::from_mode(*mode)).unwrap());
    build(&target, REPLACE, &[("a", "2"), ("new/c", "2")]).unwrap();
    assert_eq!(held(folder.path()).len(), 4);
    assert_eq!(held(&target), ["a=2", "new/c=2", "notes=mine"]);
    assert!(!target.join("old").exists());
    assert!(paths.iter().all(|(path, mode)| path.metadata().unwrap().permissions().mode() & 0o777 == *mode));
}

#[test]
fn a_file_that_is_edited_or_appears_during_a_rebuild_stops_it() {
    for name in ["a", "b"] {
        let (_folder, target) = place();
        build(&target, REPLACE, &[("a", "1")]).unwrap();
        let staged = StagedFolder::new(&target, "test").unwrap();
        write(staged.path(), &[("a", "2"), ("b", "2")]);
        write(&target, &[(name, "mine")]);
        assert!(staged.commit().is_err());
        assert!(held(&target).contains(&format!("{name}=mine")));
    }
}

#[test]
fn a_folder_is_refused_unless_it_is_a_fresh_disk_or_the_same_commands() {
    let (_folder, target) = place();
    fs::create_dir_all(target.join("lost+found")).unwrap();
    build(&target, REPLACE, &[("a", "1")]).unwrap();
    assert!(StagedFolder::new(&target, "other").is_err());
    fs::remove_file(target.join(MANIFEST)).unwrap();
    assert!(StagedFolder::new(&target, "test").is_err());
    assert_eq!(held(&target), ["a=1"]);
}

#[test]
fn a_refresh_replaces_what_was_emptied_and_sets_aside_what_was_edited() {
    let (_folder, target) = place();
    let files = [("a", "1"), ("b", "1")];
    build(&target, Rebuild::Refresh, &files).unwrap();
    write(&target, &[("a", ""), ("b", "x")]);
    let holds = || Manifest::read(&target).unwrap().unwrap().holds(&target, |_| true);
    assert!(!holds());
    build(&target, Rebuild::Refresh, &files).unwrap();
    assert!(holds());
    assert_eq!(held(&target), ["a=1", "b=1", "b.changed=x"]);
}

#[test]
fn an_edited_input_does_not_stop_a_rebuild_and_is_kept() {
    let (_folder, target) = place();
    build(&target, REPLACE, &[("recipe", "1")]).unwrap();
    write(&target, &[("recipe", "mine")]);
    build(&target, Rebuild::Replace { inputs: &["recipe"] }, &[("recipe", "2")]).unwrap();
    assert_eq!(held(&target), ["recipe=2", "recipe.changed=mine"]);
}

#[test]
fn adding_keeps_earlier_results_with_their_description() {
    let (_folder, target) = place();
    for (name, text) in [("a", "1"), ("a", "2"), ("b", "3"), ("a", "4")] {
        let rebuild = Rebuild::Add { writes: vec![name.into()], shared: &["list"] };
        build(&target, rebuild, &[(name, text), ("list", text)]).unwrap();
    }
    assert_eq!(held(&target), ["a=4", "b=3", "list=4", "list.earlier=2", "list.earlier-2=3"]);
}

#[test]
fn a_manifest_cannot_claim_a_file_outside_its_folder() {
    let (folder, target) = place();
    build(&target, REPLACE, &[("a", "1")]).unwrap();
    fs::rename(target.join("a"), folder.path().join("a")).unwrap();
    let text = fs::read_to_string(target.join(MANIFEST)).unwrap();
    fs::write(target.join(MANIFEST), text.replace("\"a\"", "\"../a\"")).unwrap();
    assert!(build(&target, REPLACE, &[]).is_err());
    assert!(folder.path().join("a").exists());
}

#[test]
fn an_update_that_was_promised_is_finished_and_a_mere_draft_is_not() {
    let (_folder, target) = place();
    write(&target, &[("log", "old")]);
    write(&target.join(".unfinished-1").join(PROMISED), &[("log", "new"), ("raw/a", "1")]);
    write(&target.join(".unfinished-2/draft"), &[("log", "half")]);
    StagedUpdate::finish(&target).unwrap();
    drop(StagedUpdate::new(&target).unwrap());
    assert_eq!(held(&target), ["log=new", "raw/a=1"]);
}

proptest::proptest! {
    #![proptest_config(crate::seeded_cases(50))]
    #[test]
    fn a_digest_taken_while_writing_is_that_of_the_file(length in 8usize..20_000, piece in 1usize..9000) {
        let mut writer = Digesting::new(Cursor::new(Vec::new()));
        let bytes: Vec<u8> = (0..length).map(|n| (n % 251) as u8).collect();
        bytes.chunks(piece).for_each(|piece| writer.write_all(piece).unwrap());
        writer.rewind().and_then(|()| writer.write_all(b"header")).unwrap();
        let ((written, digest), file) = (writer.finish(), tempfile::NamedTempFile::new().unwrap());
        fs::write(&file, written.into_inner()).unwrap();
        proptest::prop_assert!(digest.matches(file.path()));
    }
}
